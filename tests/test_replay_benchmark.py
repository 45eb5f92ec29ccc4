from benchmarks import replay, stages


def test_every_stage_gives_the_answer_that_pyarrow_does(device, capsys):
    assert replay.main(["--device", device.name, "--rows", "5000"]) == 0
    assert f"{len(stages.ALL)} same, 0 different, 0 unchecked" in capsys.readouterr().out
