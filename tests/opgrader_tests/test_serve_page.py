"""The server's chat page, in headless Chromium."""

import contextlib
import time

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from browser import CHROMIUM, PATIENCE_MS, needs_chromium
from models import write_model
from opbook import Tokenizer, open_checkpoint
from servers import in_a_thread

pytestmark = [pytest.mark.slow, needs_chromium]

MARKUP = "<img src=x onerror=alert(1)><b>你好</b>\n"


@contextlib.contextmanager
def opened(address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.goto(address)
        yield page


def test_a_reply_streams_as_text_beside_the_batch_and_can_be_stopped(tmp_path):
    folder = write_model(tmp_path, max_position_embeddings=4096)
    tokens, steps = Tokenizer(open_checkpoint(folder)).encode(MARKUP), iter(range(10**9))

    def writing(_, chunks):
        time.sleep(0.05)
        return 99 * np.eye(256, dtype="f4")[[tokens[next(steps) % len(tokens)] for chunk in chunks if chunk.logits]]

    with (
        in_a_thread(folder, "key", around=writing, context=4096, cache_tokens=4096) as server,
        opened(server.address) as page,
    ):
        page.get_by_label("Message").fill(MARKUP.strip())
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.get_by_label("API key").fill("key")
        page.get_by_label("Message").press("Enter")
        expect(page.locator(".assistant")).to_contain_text(MARKUP.strip())
        expect(page.locator("#batch")).to_contain_text("decode")
        expect(page.locator("#rate")).not_to_have_text("0")
        expect(page.locator("#blocks i[style*=background]").first).to_be_visible()
        assert page.locator("#log p *").count() == 0 and page.locator(".user").text_content() == MARKUP.strip()
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#usage")).to_contain_text("0 in use")
        page.get_by_label("Message").fill("again")
        with page.expect_request("**/completions") as sent:
            page.get_by_label("Message").press("Enter")
        assert [message["role"] for message in sent.value.post_data_json["messages"]] == ["user", "assistant", "user"]


def test_a_page_from_another_origin_gets_no_request_through(tmp_path):
    with in_a_thread(write_model(tmp_path)) as server, opened(f"http://localhost:{server.port}/status") as page:
        send = """(url, options) => fetch(url, {method: "POST", body: '{"prompt": "a"}', ...options}).catch(() => {})"""
        json = {"headers": {"Content-Type": "application/json"}}
        for address, options, total in [
            (server.address, {"mode": "no-cors"}, 0),
            (server.address, json, 0),
            ("", json, 1),
        ]:
            page.evaluate(f"arguments_ => ({send})(...arguments_)", [f"{address}/v1/completions", options])
            assert server.status()["totals"]["requests"] == total
