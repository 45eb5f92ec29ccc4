"""Host memory that is used again."""

from spark_gpu.device.recycler import Recycler


def test_a_block_is_reused_only_once_its_last_view_is_gone():
    recycler = Recycler()
    block = recycler.take(1000)
    address, view = block.memory.address, block.view()[:10]
    view[:] = b"0123456789"
    del block
    other = recycler.take(1000)
    assert other.memory.address != address
    del view
    assert recycler.take(990).memory.address == address


def test_spare_blocks_make_way_at_the_limit():
    recycler = Recycler()
    recycler.limit = 10 << 20
    for size in range(1, 9):
        assert recycler.take(size << 20).memory.size >= size << 20
        assert recycler.held_bytes == recycler.spare_bytes <= recycler.limit
    beyond = recycler.take(20 << 20)
    assert recycler.spare_bytes == 0
    del beyond
    assert recycler.held_bytes == 0
