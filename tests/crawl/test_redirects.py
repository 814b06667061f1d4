import pytest
from loopback import page, redirect, status


def needs_cookie(name, otherwise, title="In"):
    return lambda request: (
        page(title=title) if name in request.headers.get("cookie", "") else otherwise
    )


def sets_cookie(name, to):
    return redirect(to, 302, **{"Set-Cookie": f"{name}=a/b==; Path=/"})


def test_locations_of_every_kind(project):
    project.run(
        {
            "/": page("/d/relative", "/none", "/mail", "/utf8", "/latin", "/bad"),
            "/d/relative": redirect("../to#part"),
            "/none": status(302),
            "/mail": redirect("mailto:a@b.test"),
            "/utf8": redirect("/é".encode().decode("latin-1")),
            "/latin": redirect("/é"),
            "/bad": redirect("http://[x/"),
        }
        | dict.fromkeys(["/to", "/%C3%A9", "/%E9"], page())
    )
    assert project.pages == ["/", "/%C3%A9", "/%E9", "/to"]
    assert project.errors.keys() == {"/none", "/mail", "/bad"}
    assert project.column("Hops")["/to"] == "1"


def test_a_chain_may_have_twenty_redirects_and_no_more(project):
    def chain(name, length):
        steps = {f"/{name}{n}": redirect(f"/{name}{n + 1}") for n in range(length)}
        return steps | {f"/{name}{length}": page()}

    project.run(
        {"/": page("/a0", "/b0", "/x"), "/x": redirect("/y"), "/y": redirect("/x")}
        | chain("a", 20)
        | chain("b", 21)
    )
    assert project.pages == ["/", "/a20"]
    assert project.errors == {
        "/b0": "over 20 redirects",
        "/x": "redirect loop",
        "/y": "redirect loop",
    }
    assert project.skipped == {"/b21": "trap"}


def test_cookie_walls_of_one_or_several_steps(project, site):
    def two_cookies(request):
        cookies = request.headers.get("cookie", "")
        missing = [name for name in ("first", "second") if name not in cookies]
        return sets_cookie(missing[0], "/twice") if missing else page(title="In")

    project.run(
        {
            "/": needs_cookie("home", sets_cookie("home", "/")),
        }
    )
    assert project.titles == {"/": "In"}
    assert site.last("/").headers["cookie"] == "home=a/b=="
    project.run(
        {
            "/": page("/far", "/twice", "/alike"),
            "/far": needs_cookie("far", redirect("/step1", 302)),
            "/alike": needs_cookie("far", redirect("/step1", 302)),
            "/step1": redirect("/step2", 302),
            "/step2": sets_cookie("far", "/far"),
            "/twice": two_cookies,
        }
    )
    assert project.titles == {"/": "Page", "/alike": "In", "/far": "In", "/twice": "In"}
    assert project.links == ["/", "/alike", "/far", "/step1", "/step2", "/twice"]
    assert project.errors == {}


def test_a_loop_that_sets_cookies_is_requested_only_once_more(project, site):
    project.run({"/": page("/loop"), "/loop": sets_cookie("again", "/loop")})
    assert (site.asked["/loop"], project.errors) == (2, {"/loop": "redirect loop"})


def test_a_redirect_that_adds_a_session_id_answers_for_its_source(project):
    project.run(
        {
            "/": redirect("/?PHPSESSID=1", 302),
            "/?PHPSESSID=1": page("a;jsessionid=2", title="Home"),
            "/a": page("/?PHPSESSID=3"),
        }
    )
    assert project.links == ["/", "/a"]
    assert project.titles["/"] == "Home"


def test_the_base_may_move_within_its_domain_and_passes_every_filter(project, site):
    routes = {
        "http://shop.test/": redirect("http://www.shop.test/en/"),
        "http://www.shop.test/en/": page(
            "/a", "http://shop.test/b", "http://blog.shop.test/", "/en/x"
        ),
    }
    project.run(
        routes, baseUrl="http://shop.test/", exclude="/en", auth={"username": "u", "password": "p"}
    )
    assert project.skipped == {
        "http://blog.shop.test/": "scope",
        "http://www.shop.test/en/x": "excluded",
    }
    assert site.last("http://www.shop.test/a").headers["authorization"] == "Basic dTpw"


@pytest.mark.parametrize("target", ["http://shop.test/elsewhere", "http://parked.test/"])
def test_a_base_that_lands_out_of_scope_fails_and_names_the_target(project, target):
    routes = {"http://shop.test/docs/": redirect(target), target: page()}
    assert target in project.run(routes, baseUrl="http://shop.test/docs/", exit=1)
