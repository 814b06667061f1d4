from crawlarr.cli import options, printing


def urls(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
) -> None:
    """Print the working URLs, one a line: those of sitemap.csv."""
    from crawlarr.service.stored import StoredSites

    stored = StoredSites(config, output_dir, site)
    printing.stream(f"{url}\n" for url, *_ in stored.from_each(lambda _, run: run.listed()))
    printing.tell_what_is_amiss(stored)
