import json


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from crawlarr.config.template import json_schema

    print(json.dumps(json_schema(), indent=2))
