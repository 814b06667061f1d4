"""Links that act on a site or open an editor, which `defaultExcludes` leaves out.

A word that could as well name a page (`watch`, `draft`, `posting.php`) counts only by its company.
"""

import re

_COMMANDS = "action|veaction|do|act|cmd|op|mode|task|edd_action"
_TO_A_LIST = "(?:add[-_]?to|remove[-_]?from)[-_]?(?:cart|basket|wishlist|compare)"
_SURE_VERBS = (
    # Wikis. Opening an editor may lock the page.
    "(?:form|visual)?edit(?:[-_]?(?:source|section|page|post))?|draftdel|markpatrolled|log[-_]?out"
    # Forums.
    "|(?:un|add|remove)subscri(?:be|ption)|new(?:reply|topic|thread)|(?:up|down)vote|unlike"
    "|mark[-_]?(?:as|all)?[-_]?(?:un)?read"
    # Shops.
    f"|buy[-_]now|(?:add|remove)[-_]product|(?:empty|clear)[-_]?cart|{_TO_A_LIST}"
)
# These are also what manuals explain.
_CHANGES = "(?:un)?(?:delete|lock|protect)|unwatch|remove|rename|revert|rollback|purge|save"
# These also name a site's own pages, such as the one about its newsletter.
_INVITATIONS = "submit|subscribe|reply|vote|like"
# These also show something: a video, a league's draft.
_VIEWS = "watch|draft|recover"

_SURE_PARAMETER = re.compile(
    f"(?:{_TO_A_LIST}|remove_item|undo_item|(?:empty|clear)[-_]cart|_wpnonce|replytocom|sectok|sesc"
    f"|(?:{_COMMANDS})=(?:{_SURE_VERBS})|action=delete"
    rf"|do(?:\[|%5b)(?:{_SURE_VERBS}|{_CHANGES}|{_INVITATIONS}|{_VIEWS})(?:\]|%5d)"
    "|(?:edit|purge|unwatch)(?:=(?:1|true|yes)|$)|(?:un)?watch=(?:topic|forum)"
    "|mark=(?:forums|topics)"
    "|route=(?:checkout|account)(?:/|%2f)(?:cart|wishlist)(?:[/.]|%2f)(?:add|remove)"
    "|title=special(?::|%3a)editpage(?:/|%2f).*)(?:=|$)"
)
_UNSURE_PARAMETER = re.compile(
    f"(?P<command>{_COMMANDS})="
    f"(?:(?P<change>{_CHANGES})|(?P<invitation>{_INVITATIONS})|{_VIEWS})(?:=|$)"
    "|watch(?:=(?:1|true|yes))?$"
)
_SEPARATOR = re.compile("[&;]")
_PRESENTATION = re.compile(
    r"(?:lang|language|locale|hl|uselang|useskin|ver|version|section|sort|order)=|page=\d+$|$"
)
_SEARCH = re.compile("(?:q|query|search|keywords?|term)=")
_TOKEN = re.compile(r"(?:\w*token|\w*nonce|csrf\w*)=")
_WIKI_OR_FORUM_PAGE = re.compile(
    "(?:title|curid|oldid|page|pagename|(?:topic|thread|forum|board)(?:_?id)?|[tf](?:id)?|returnto)="
)
_SCRIPT_ENDINGS = (".php", ".asp", ".aspx", ".cgi", ".pl", ".cfm", ".jsp")

_ENDINGS = (
    *("logout", "signout", "/log_out", "/sign_out", "/cart/add"),
    *("/newreply.php", "/newthread.php", "/editpost.php"),
    *("/_edit", "/tiki-editpage.php", "/editpage.action"),
)
_ENDINGS_OUTSIDE_MANUALS = ("/log-out", "/sign-out", "/cart/change", "/cart/clear")
_MANUAL = re.compile("/(?:docs?|documentation|help|faq|guides?|manual|reference|blog)/")
_FOLDERS = re.compile(
    r"/(?:_edit|-/edit|bin/edit|checkout/cart/(?:add|delete)|(?:wishlist/index|product_compare)/add)/"
    r"|/special(?::|%3a)editpage/"
)


def presses_a_button(target: str) -> bool:
    path, _, query = target.lower().partition("?")
    ending = path.removesuffix("/")
    return (
        path.startswith("/cdn-cgi/")
        or ending.endswith(_ENDINGS)
        or (ending.endswith(_ENDINGS_OUTSIDE_MANUALS) and not _MANUAL.search(path))
        or bool(_FOLDERS.search(path))
        or bool(query and _query_acts(path, _SEPARATOR.split(query)))
    )


def _query_acts(path: str, parameters: list[str]) -> bool:
    for parameter in parameters:
        if _SURE_PARAMETER.match(parameter):
            return True
        if parameter.startswith("mode=") and path.endswith("/posting.php"):
            return True
        if word := _UNSURE_PARAMETER.match(parameter):
            rest = [p for p in parameters if p != parameter and not _PRESENTATION.match(p)]
            if _word_acts(word, path, rest):
                return True
    return False


def _word_acts(word: re.Match[str], path: str, rest: list[str]) -> bool:
    """Judged by what it would act on: the rest of the query, or else the path."""
    command = word["command"]
    if not rest:
        if command in ("cmd", "op", "task"):
            return False
        if word["change"]:
            return True
        is_own_path = path != "/" and not path.endswith(_SCRIPT_ENDINGS)
        return is_own_path and bool(word["invitation"] or command in ("action", "do"))
    if word["change"] or word["invitation"]:
        return not all(map(_SEARCH.match, rest))
    if word[0] in ("do=draft", "do=recover"):  # DokuWiki's
        return any(each.startswith("id=") for each in rest)
    subjects = [each for each in rest if not _TOKEN.match(each)]
    return command != "mode" and all(map(_WIKI_OR_FORUM_PAGE.match, subjects))
