"""The commented config and the JSON Schema, both made from the models."""

import textwrap
from typing import Any

import yaml

from crawlarr.config.models import PROCESS_KEYS, Site

EXAMPLE_URL = "https://example.com/"
_MAIN_KEYS = 9
_SITES = "Several sites. Each entry overrides the keys above, and writes to <outputDir>/<name>/."
_SITES_EXAMPLE = """\
# sites:
#   - name: shop
#     baseUrl: https://shop.example.com/
"""


def _defaults(base_url: str) -> dict[str, Any]:
    return Site.model_validate({"baseUrl": base_url}).model_dump(mode="json", by_alias=True)


def _comment(text: str) -> str:
    return textwrap.fill(text, 90, initial_indent="## ", subsequent_indent="## ") + "\n"


def commented_config(base_url: str = EXAMPLE_URL) -> str:
    defaults = _defaults(base_url)
    blocks = [_comment("Crawlarr's settings. `crawlarr check` tests them; `crawlarr run` crawls.")]
    for number, field in enumerate(Site.model_fields.values()):
        key = str(field.alias)
        if key == "name":
            continue
        if number == _MAIN_KEYS:
            blocks.append(_comment("Optional from here on. Remove a line's `# ` to set it."))
        value = field.examples[0] if field.examples else defaults[key]
        nested = isinstance(value, dict | list)
        setting = yaml.safe_dump(
            {key: value}, default_flow_style=None if nested else False, width=200
        )
        if number >= _MAIN_KEYS:
            setting = "# " + setting
        example = " For example:" if field.examples else ""
        blocks.append(_comment(f"{field.description}{example}") + setting)
    return "\n".join([*blocks, _comment(_SITES) + _SITES_EXAMPLE])


def json_schema() -> dict[str, Any]:
    schema = Site.model_json_schema()
    properties = schema["properties"]
    for key, default in _defaults(EXAMPLE_URL).items():
        if "default" in properties[key]:
            properties[key]["default"] = default
    entry = {
        "type": "object",
        "properties": {k: v for k, v in properties.items() if k not in PROCESS_KEYS},
        "required": ["name"],
        "additionalProperties": False,
    }
    del properties["name"], schema["required"]
    properties["sites"] = {"description": _SITES, "type": "array", "items": entry}
    properties["$schema"] = {"type": "string"}
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Crawlarr config",
        "description": "The settings of one site, or of several.",
        "anyOf": [{"required": ["baseUrl"]}, {"required": ["sites"]}],
    }
