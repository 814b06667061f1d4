"""The JSON Schema and the loader agree on values."""

import jsonschema
import pytest
from pydantic import ValidationError

from crawlarr.config.models import Site
from crawlarr.config.template import json_schema

COUNTS = [-1, 0, 1, 100, 101, 1000, 5000, 1.5, "0", "8", "1_000", "5000", "many"]
DURATIONS = [-1, 0, 2.5, "30", "1h 30m", "250MS", "2 days", "soon", "3 moons", "never", "none"]
VALUES = {
    "matchType": ["SAME_HOST", "same-host", "sameHost", "SAME_HOTS", 1],
    "render": ["auto", "Always", "sometimes"],
    "failOn": ["gone", ["Gone", "newly_broken"], "gnoe", ["gnoe"]],
    "assets": [True, "Yes", "off", 1, 2, "maybe"],
    "maxPageSize": [0, 500, "32MB", "1.5 gib", "big"],
    "maxShrink": [0, 0.3, 30, 101, "30%", "100%", "130%", "half"],
    "exclude": ["/a", ["*.zip$", "re:a"], "admin", ["admin"]],
    **dict.fromkeys(["concurrency", "retries", "maxPages", "depthLimit"], COUNTS),
    "maxHops": [*COUNTS, "none"],
    **dict.fromkeys(["delay", "timeout", "maxDuration", "acceptAfter"], DURATIONS),
}


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


def is_read(config):
    try:
        Site.model_validate(config)
    except ValidationError:
        return False
    return True


@pytest.mark.parametrize("key", VALUES)
def test_the_schema_takes_a_value_just_when_the_loader_does(validator, key):
    configs = [{"baseUrl": "a.test", key: value} for value in VALUES[key]]
    assert [each for each in configs if validator.is_valid(each) != is_read(each)] == []
    assert validator.is_valid({"baseUrl": "a.test", key: "${FROM_THE_ENVIRONMENT}"})
