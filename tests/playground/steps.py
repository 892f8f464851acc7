"""What a person does and sees on the page. Importing this skips a test file where Playwright is missing."""

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="`make test-all` installs Playwright").expect
expect.set_options(timeout=15_000)


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".mine .bubble").last).to_contain_text(text)


def choose(page, text, action):
    post = page.locator(".post", has_text=text).first
    post.locator(".bubble").click()
    post.get_by_role("button", name=action).click()


def answers(page):
    return page.locator(".bot .bubble > p")


def cards(page):
    return page.locator(".bot .card")
