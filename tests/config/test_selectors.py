"""Selectors and `mute` in the config."""

import jsonschema
import pytest
import yaml

from crawlarr.config import template
from crawlarr.config.loader import Sources, load
from crawlarr.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_text(f"baseUrl: a.test\n{text}")
        return load(Sources(tmp_path / "config.yaml", environment={})).sites[0]

    return read


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("contentSelector: 'div >'", ":2: contentSelector: 'div >' is not a CSS selector"),
        ("ignoreSelectors:\n- p\n- 'p::text'", ":4: ignoreSelectors[1]: 'p::text' is not a CSS"),
        ("ignoreText: '('", ":2: ignoreText[0]: '(' is not a regular expression"),
        ("fields:\n  a: 're:['", ":3: fields.a: 're:[' is not a regular expression"),
        ("fields:\n  a: 'xpath://p['", ":3: fields.a: '//p[' is not an XPath expression"),
        ("fields:\n  a: //p", ":3: fields.a: '//p' is not a CSS selector"),
        ("fields:\n  a:", ":3: fields.a: give a selector"),
        ("fields:\n  url: p", ":3: fields.url: a field needs a name other than URL"),
        ("fields:\n  a: xpath:document('a.xml')", "XPath 1.0 has no 'document'"),
        ("fields:\n  a: xpath://p[unparsed-text ('a')]", "XPath 1.0 has no 'unparsed-text'"),
        ("fields:\n  a: xpath://p[exsl:node-set(.)]", "XPath 1.0 has no 'exsl:'"),
        ("contentSelector: #main", ":2: contentSelector: YAML reads from the # on"),
        ("content_selector: div #main", ":2: content_selector: YAML reads from the # on"),
        ("ignoreSelectors: #ad", ":2: ignoreSelectors: YAML reads from the # on"),
        ("ignoreSelectors:\n- p\n- #ad", ":4: ignoreSelectors[1]: YAML reads from the # on"),
        ("ignoreText: Order #1", ":2: ignoreText: YAML reads from the # on"),
        ("sites:\n- name: a\n  fields:\n    a: #b", ":5: sites[0].fields.a: YAML reads from the #"),
        ("mute:\n- what: editted", ":3: mute[0].what[0]: 'editted' is not allowed"),
        ("mute:\n- until: 1/2/2030", ":3: mute[0].until: '1/2/2030' is not allowed"),
        ("mute:\n- urls: /a", ":3: mute[0].urls: unknown key"),
    ],
)
def test_a_fault_names_its_place(read, text, fault):
    with pytest.raises(UsageError) as caught:
        read(text)
    [line] = str(caught.value).splitlines()
    assert fault in line


def test_comments_and_quoted_ids_pass(read):
    site = read(
        "delay: 5 #slow\ncontentSelector: '#main' #ours\nignoreSelectors: div#ad # the banner\n"
        "fields: #prices\n  mail: a[href*='@']\n  text: xpath://p[contains(., 'document(')]"
    )
    assert (site.content_selector, site.ignore_selectors) == ("#main", ("div#ad",))
    assert list(site.fields) == ["mail", "text"]


@pytest.mark.parametrize(
    "text",
    [
        "mute:",
        "mute: {what: edited}",
        "mute: [{what: [gone, broken], url: [/a, /b], until: '2030-01-31'}, {url: /c}]",
        "fields: {a: p}\nignoreSelectors: p\nignoreText: [a]\ncontentSelector: p\nkeepText: no",
    ],
)
def test_the_schema_accepts_what_the_loader_does(read, text):
    read(text)
    validator = jsonschema.Draft202012Validator(template.json_schema())
    assert list(validator.iter_errors(yaml.safe_load(f"baseUrl: a.test\n{text}"))) == []
    assert not validator.is_valid({"baseUrl": "a.test", "mute": [{"urls": "/a"}]})
