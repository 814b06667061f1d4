"""Boot systemd, and do what docs/guides/run-under-systemd.md says, word for word."""

import re
import shutil
import subprocess

import pytest
from project import ROOT

pytestmark = pytest.mark.deploy

INSTALL, TIMER, DAEMON, DASHBOARD, STATUS = re.findall(
    r"```sh\n(.*?)```", (ROOT / "docs/guides/run-under-systemd.md").read_text(), re.S
)
SCRIPT = f"""
set -eux
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels SITE=http://127.0.0.1:8000/
ASK="import json, urllib.request as r
key = open('/etc/crawlarr/secrets.env').read().split('API_KEY=')[1].strip()
pages = r.Request('http://127.0.0.1:9464/api/v1/sites/127.0.0.1/pages', None, {{'X-Api-Key': key}})
print('served:', json.load(r.urlopen(pages))['items'][0]['url'])"
cd /source
python3 -m http.server -b 127.0.0.1 -d examples/site 8000 2>/dev/null &
{INSTALL}
echo 'AGENT=FromTheSecretsFile' >> /etc/crawlarr/secrets.env
echo 'userAgent: ${{AGENT}}' >> /etc/crawlarr/config.yaml
mkdir /etc/systemd/system/crawlarr.timer.d
printf '[Timer]\\nOnActiveSec=1\\nAccuracySec=1\\nRandomizedDelaySec=0\\n' \\
  > /etc/systemd/system/crawlarr.timer.d/soon.conf
{TIMER}
for _ in $(seq 60); do grep -qs published /var/lib/crawlarr/status.json && break; sleep 1; done
runuser -u nobody cat /var/lib/crawlarr/links.txt /var/lib/crawlarr/sitemap.csv
{DAEMON}
systemctl reload crawlarr-daemon
sleep 2
systemctl show crawlarr-daemon -p ActiveState -p StatusText -p WatchdogTimestamp
{STATUS}
{DASHBOARD}
python3 -c "$ASK"
systemctl stop crawlarr-daemon
echo "stopped: $(systemctl show crawlarr-daemon -p Result)"
systemctl enable --now crawlarr-serve.service
python3 -c "$ASK"
/opt/crawlarr/bin/pip install -q -c constraints.txt '.[render]'
echo 'render: always' >> /etc/crawlarr/config.yaml
echo '<script>document.title = "Rendered"</script>' >> examples/site/shop/sencha.html
systemctl start crawlarr.service
cat /var/lib/crawlarr/sitemap.csv
"""
UNIT = """
[Unit]
Requires=dbus.socket
After=dbus.socket
[Service]
ExecStart=/bin/sh -c 'sh /test.sh > /result 2>&1; journalctl -u "crawlarr*" >> /result'
ExecStopPost=systemctl poweroff
"""


@pytest.mark.parametrize(
    "unit", ["crawlarr.service", "crawlarr-daemon.service", "crawlarr-serve.service"]
)
def test_the_units_are_hardened(unit):
    command = ["systemd-analyze", "security", "--offline=true", ROOT / "systemd" / unit]
    exposure = re.search(
        r"exposure level for \S+ ([\d.]+)", subprocess.check_output(command, text=True)
    )
    assert float(exposure[1]) <= 2.0


def test_the_timer_writes_both_files_and_the_daemon_gets_ready(debian, wheels, tmp_path):
    root = tmp_path / "root"
    subprocess.check_call(["cp", "-a", debian, root])
    browser = "apt-get update -qq && apt-get install -qqy --no-install-recommends"
    subprocess.check_call(
        ["chroot", root, "sh", "-c", f"{browser} chromium-headless-shell libatomic1"]
    )
    shutil.copytree(ROOT, root / "source", ignore=shutil.ignore_patterns(".*", "output"))
    (root / "test.sh").write_text(SCRIPT)
    (root / "etc/systemd/system/test.service").write_text(UNIT)
    (root / "etc/systemd/system/multi-user.target.wants/test.service").symlink_to("../test.service")
    subprocess.run(
        [
            *("systemd-nspawn", "-D", root, "-b", "--register=no", "--keep-unit"),
            *("--private-network", "--console=pipe", f"--bind-ro={wheels}:/wheels"),
        ],
        stdin=subprocess.DEVNULL,
        timeout=300,
        check=True,
    )
    result = (root / "result").read_text()
    shutil.rmtree(root)
    for expected in (
        "\nhttp://127.0.0.1:8000/shop/oolong.html\n",
        "http://127.0.0.1:8000/shop/sencha.html,Sencha,HTML",
        "http://127.0.0.1:8000/shop/sencha.html,Rendered,HTML",
        "\nActiveState=active",
        "\nStatusText=Next run at",
        "config reloaded",
        "127.0.0.1: published",
        "\nstopped: Result=success",
    ):
        assert expected in result, result
    assert result.count("\nserved: http://127.0.0.1:8000/\n") == 2, result
    assert re.search(r"\nWatchdogTimestamp=\w", result)
