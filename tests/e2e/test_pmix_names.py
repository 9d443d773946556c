"""PMIx publish, lookup and unpublish."""

import pytest

from harness.pmi import completed
from harness.pmix import speak
from harness.waiting import allow_for_mistakes
from ranks.pmix import DUPLICATE_KEY, NOT_FOUND, TIMED_OUT

pytestmark = pytest.mark.usefixtures("libpmix")

WAIT = {"pmix.wait": True}
UNTIL_FIRST_READ = {"pmix.persist": 1}


def test_a_name_is_found_until_it_is_unpublished(launch):
    def body(pmix):
        assert pmix.status("lookup", "ocean") == NOT_FOUND
        pmix.fence()
        if pmix.rank == 3:
            pmix.do("publish", {"ocean": "port 7", "depth": 4000})
        pmix.fence()
        assert pmix.status("publish", {"ocean": "another port"}) == DUPLICATE_KEY
        assert pmix.do("lookup", "ocean") == ["port 7", [pmix.job, 3]]
        pmix.fence()
        if pmix.rank == 3:
            pmix.do("unpublish", "ocean")
        pmix.fence()
        assert pmix.status("lookup", "ocean") == NOT_FOUND
        assert pmix.do("lookup", "depth")[0] == 4000

    assert completed(speak(launch, body))


def test_unpublishing_everything_spares_the_names_of_others(launch):
    def body(pmix):
        pmix.do("publish", {f"name{pmix.rank}": pmix.rank})
        pmix.fence()
        if pmix.rank == 1:
            pmix.do("unpublish")
        pmix.fence()
        assert pmix.status("lookup", "name1") == NOT_FOUND
        assert pmix.do("lookup", "name2")[0] == 2
        pmix.fence()

    assert completed(speak(launch, body))


def test_a_lookup_can_wait_and_time_out(launch):
    def body(pmix):
        assert pmix.status("lookup", "ocean", WAIT, {"pmix.timeout": 1}) == TIMED_OUT
        pmix.fence()
        if pmix.rank == 3:
            allow_for_mistakes()
            pmix.do("publish", {"ocean": "port 7"})
        assert pmix.do("lookup", "ocean", WAIT)[0] == "port 7"
        pmix.fence()

    assert completed(speak(launch, body))


def test_a_name_can_last_until_its_first_read(launch):
    def body(pmix):
        if pmix.rank == 0:
            pmix.do("publish", {"ocean": "port 7"}, UNTIL_FIRST_READ)
        if pmix.rank == 3:
            assert pmix.do("lookup", "ocean", WAIT)[0] == "port 7"
        pmix.fence()
        assert pmix.status("lookup", "ocean") == NOT_FOUND

    assert completed(speak(launch, body))
