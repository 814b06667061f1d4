"""The crawl of a random site equals a plain sequential breadth-first search."""

from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import Site, page, redirect, robots, urlset
from project import Project, run_in_process

URLS = ["/", *(f"/{letter}" for letter in "abcdefghijk"), "/q?1", "/q?2", "/q?3", "/staff"]
url = st.sampled_from(URLS)
links = st.lists(url, max_size=4)
graphs = st.fixed_dictionaries(
    {"/": st.lists(url, min_size=1, max_size=4)}
    | dict.fromkeys(URLS[1:], st.one_of(links, links, url, st.none()))
)
limits = st.fixed_dictionaries(
    {},
    optional={
        "maxHops": st.integers(0, 5),
        "depthLimit": st.integers(0, 4),
        "maxPages": st.integers(1, 14),
        "maxQueryVariants": st.integers(0, 2),
    },
)


def search(graph, entries, limit):
    """A list is a page's links, a string a redirect, None a 404. Gives hops and reasons."""
    hops_of, skipped, depth_of = {"/": 0}, {}, {"/": 0}
    wanted = [*((link, 1) for link in graph["/"]), *((entry, 0) for entry in entries)]
    hops = 0
    while wanted:
        hops, level = hops + 1, set()
        while wanted:
            nearer = {}
            for target, depth in wanted:
                if (target in level or target not in depth_of) and depth < depth_of.get(target, 99):
                    nearer[target] = depth_of[target] = depth
                    level.add(target)
            for target in sorted(nearer):
                if target in hops_of or skipped.get(target, "depthLimit") != "depthLimit":
                    continue
                variants = sum("?" in known and known not in entries for known in hops_of)
                reasons = {
                    "trap": "?" in target
                    and target not in entries
                    and variants >= limit.get("maxQueryVariants", 99),
                    "maxHops": hops > limit.get("maxHops", 99),
                    "depthLimit": nearer[target] > limit.get("depthLimit", 99),
                    "robots": target == "/staff",
                    "maxPages": len(hops_of) >= limit.get("maxPages", 99),
                }
                if reason := next((name for name, applies in reasons.items() if applies), None):
                    skipped[target] = reason
                else:
                    hops_of[target] = hops
                    skipped.pop(target, None)
            wanted = [
                (graph[u], d)
                for u, d in nearer.items()
                if u in hops_of and isinstance(graph[u], str)
            ]
        pages = [
            source for source in level if source in hops_of and isinstance(graph[source], list)
        ]
        wanted = [(link, depth_of[source] + 1) for source in pages for link in graph[source]]
    return hops_of, skipped


@settings(max_examples=150)
@given(graphs, links, limits, st.integers(1, 8), st.randoms(use_true_random=False))
def test_the_crawl_equals_the_model(tmp_path_factory, graph, entries, limit, concurrency, dice):
    routes = {
        "/robots.txt": robots("User-agent: *\nDisallow: /staff"),
        "/sitemap.xml": urlset(*entries),
    }
    for path, node in graph.items():
        if node is not None:
            reply = redirect(node) if isinstance(node, str) else page(*node)
            routes[path] = reply.but(wait=dice.choice([0, 0, 0.002, 0.01]))
    site = Site(routes)
    try:
        project = Project(tmp_path_factory.mktemp("model"), site)
        run_in_process(project, sitemap=True, concurrency=concurrency, **limit)
    finally:
        site.close()
    hops, skipped = search(graph, entries, limit)
    assert {url: int(value) for url, value in project.column("Hops").items()} == hops
    assert project.skipped == skipped
    assert project.pages == sorted(url for url in hops if isinstance(graph[url], list))
    assert site.asked == dict.fromkeys(
        [*hops, "/robots.txt", *(u for u in site.asked if "sitemap" in u)], 1
    )
