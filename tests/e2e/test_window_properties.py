"""Two hundred random conversations in each format."""

import pytest
from support.histories import FORMATS
from support.random_talks import check_random_talks


@pytest.mark.parametrize("format", [*FORMATS, "litellm"])
def test_every_view_is_valid_and_any_process_gives_it(format):
    check_random_talks(format, 200)
