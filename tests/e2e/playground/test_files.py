import re
from importlib.resources import files

from tests.support.serving import stack


def test_the_pages_and_all_they_name_are_served_without_a_key():
    with stack(api_key="secret") as (_, gateway):
        page, review = gateway.get("/"), gateway.get("/review")
        assert review.headers["content-security-policy"] == page.headers["content-security-policy"]
        assert page.headers["content-security-policy"].startswith("default-src 'self';")
        wanted, seen = (
            re.findall(r'"static/([^"]+)"', page.text + gateway.get("/docs").text + review.text),
            {"index.html", "docs.html", "review.html"},
        )
        for name in wanted:
            if name not in seen:
                seen.add(name)
                wanted += re.findall(
                    r'from "\./([^"]+)"', gateway.get(f"/static/{name}").raise_for_status().text
                )
    assert seen - {"swagger-ui-bundle.js", "swagger-ui.css"} == {
        entry.name for entry in (files("gateway.http") / "static").iterdir()
    }
