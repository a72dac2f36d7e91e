"""What is wrong with the data directory shows on every page."""

import signal

from playwright.sync_api import expect

from harness.process import eventually
from harness.server import serve
from storage.support import flip_a_bit


def test_a_damaged_file_is_named(page, tmp_path):
    with serve(tmp_path / "damaged") as server:
        server.send_text("load1 1 1700000000000\n")
        server.stop(signal.SIGTERM)
        (segment,) = (tmp_path / "damaged/data/samples").iterdir()
        flip_a_bit(segment, 13)
        server.start()

        def is_set_aside():
            assert server.request("GET", "/api/v1/query?query=load1&time=1700000000").status == 200

        eventually(is_set_aside)
        page.goto(f"{server.url}/runs")
        notice = page.get_by_role("note").filter(has_text="Answers may lack some data")
        expect(notice).to_contain_text(segment.name)
        expect(notice).to_contain_text("its 1 sample from")
        page.close()
