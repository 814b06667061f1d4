"""Write every output file of a run."""

import json
from itertools import chain

from crawlarr.config.models import Site
from crawlarr.model.summary import Summary
from crawlarr.query.snapshot import Snapshot
from crawlarr.reports import tables
from crawlarr.reports.folder import FIELDS, Staging
from crawlarr.reports.report import report_html
from crawlarr.reports.sitemap_xml import write_sitemap

ALWAYS_WRITTEN = ("links.txt", *tables.CSV_FILES, "sitemap.xml", "report.html", "summary.json")


def write_outputs(staging: Staging, site: Site, snapshot: Snapshot, summary: Summary) -> None:
    staging.write("links.txt", tables.links_txt(snapshot))
    files = {name: rows(snapshot) for name, rows in tables.CSV_FILES.items()}
    if site.fields:
        files[FIELDS] = tables.fields_csv(snapshot, list(site.fields))
    for name, text in files.items():
        staging.write(name, chain("\ufeff" if site.csv_bom else "", text))
    write_sitemap(staging, snapshot.for_search(), snapshot.landing(), site.public_url)
    staging.write("report.html", report_html(site, snapshot, summary))
    staging.write("summary.json", [json.dumps(summary.as_json(), indent=2), "\n"])
