"""Write every output file of a run."""

import json
from itertools import chain

from crawlarr.config.models import Site
from crawlarr.reports import tables
from crawlarr.reports.folder import Staging
from crawlarr.reports.report import report_html
from crawlarr.reports.sitemap_xml import write_sitemap
from crawlarr.reports.summary import Summary
from crawlarr.store.results import Results


def write_outputs(staging: Staging, site: Site, results: Results, summary: Summary) -> None:
    results.trace_broken_links()
    staging.write("links.txt", tables.links_txt(results))
    for name, rows in tables.CSV_FILES.items():
        staging.write(name, chain("\ufeff" if site.csv_bom else "", rows(results)))
    write_sitemap(staging, results.indexable(), results.landing(), site.public_url)
    staging.write("report.html", report_html(site, results, summary))
    staging.write("summary.json", [json.dumps(summary, indent=2), "\n"])
