from docs.configuration_page import PAGE, page


def test_the_configuration_page_is_current():
    assert PAGE.read_text() == page(), "Run `make docs`."
