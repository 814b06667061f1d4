"""The alert rules under promtool, and the API under schemathesis."""

import shutil
import subprocess

import pytest
import yaml
from dashboard import KEY, Dashboard
from loopback import page, status
from project import ROOT, environment

pytestmark = pytest.mark.real

RULES = ROOT / "prometheus/alerts.yaml"
SCHEMATHESIS = shutil.which("schemathesis") or ROOT / ".schemathesis/bin/schemathesis"
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
HEALTHY = {
    'up{job="crawlarr"}': 1,
    "crawlarr_config_ok": 1,
    'crawlarr_last_run_success{site="shop"}': 1,
    'crawlarr_overdue{site="shop"}': 0,
    'crawlarr_findings{site="shop",severity="error"}': 0,
    'crawlarr_findings{site="shop",severity="warning"}': 7,
}


def passes(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=environment(), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("values", "alert"),
    [
        ({}, None),
        ({"up": 0}, "Down"),
        ({"crawlarr_config_ok": 0}, "ConfigRefused"),
        ({"crawlarr_last_run_success": 0, "crawlarr_overdue": 1}, "RunNotPublished"),
        ({"crawlarr_overdue": 1}, "RunOverdue"),
        ({"crawlarr_findings": 2}, "SiteHasErrors"),
    ],
)
def test_each_trouble_fires_one_alert(tmp_path, values, alert):
    series = [
        {"series": name, "values": f"{values.get(name.partition('{')[0], value)}+0x90"}
        for name, value in HEALTHY.items()
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "80m",
        "exp_samples": [{"labels": f'{{alertname="Crawlarr{alert}"}}', "value": 1}] * bool(alert),
    }
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    (path := tmp_path / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]})
    )
    passes("promtool", "test", "rules", path)


def test_promtool_accepts_the_rules_and_the_metrics(project):
    project.run({"/": page()})
    assert "SUCCESS" in passes("promtool", "check", "rules", RULES)
    passes("promtool", "check", "metrics", input=Dashboard(project).ask("/metrics").text)


def test_schemathesis_finds_no_fault(project):
    project.run({"/": page("/a", "/b"), "/a": page(text="One"), "/b": status(404)})
    project.run({"/a": page(text="Two")})
    board = Dashboard(project)
    # Made-up names would all end at "no such site".
    (project.folder / "schemathesis.toml").write_text('[parameters]\n"path.site" = "127.0.0.1"\n')
    said = passes(
        *(SCHEMATHESIS, "run", f"{board.origin}/api/v1/openapi.json", "--url", board.origin),
        *("-H", f"X-Api-Key: {KEY}", "--checks", CHECKS, "--max-examples", "50", "--seed", "1"),
        cwd=project.folder,
    )
    print(said)
