// The pages that link to a URL: how many there are, and the first with their link texts.
const backlinks = new Map(JSON.parse(byId("backlinks").textContent).map(([url, ...rest]) => [url, rest]));

function linkingPages(url, skipped = 0) {
  const [total, first] = backlinks.get(url);
  const list = element("ul", "backlinks", ...first.slice(skipped).map(([page, text]) =>
    element("li", "", "on ", link(page), ...text ? [" as “", element("bdi", "", text), "”"] : [])));
  if (total <= first.length) return [list];
  const command = `crawlarr links --to '${absolute(url).replaceAll("'", "'\\''")}'`;
  return [list, element("p", "quiet", `And ${number(total - first.length)} more, which `, element("code", "", command), " lists.")];
}

for (const details of document.querySelectorAll("[data-links-to]")) {
  const url = details.dataset.linksTo;
  disclosure(details, `${details.closest(".group").id} ${url}`, () => details.append(...linkingPages(url, 1)));
}
