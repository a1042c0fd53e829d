"""The console in Chromium, on a cluster of four nodes."""

import re
import shutil
import time
from importlib.util import find_spec

import pytest

from minihadoop import Job, MiniCluster, task_context
from tests.support import require

pytestmark = pytest.mark.external

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    require(find_spec("playwright"), "Playwright is not installed")
    require(shutil.which("chromium"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=40_000)
    return expect


@pytest.fixture(scope="module")
def cluster(browser):
    config = {"hdfs": {"heartbeat_s": 0.25, "dead_after_s": 6}}
    with MiniCluster(nodes=4, racks=2, config=config) as cluster:
        yield cluster


@pytest.fixture
def page(browser, cluster):
    """A signed-in page. A script error, a refusal by the policy or an outside request fails."""
    origin, faults = cluster.console_url, []

    def note_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith(origin):
            faults.append(request.url)

    with browser.new_context(base_url=origin, viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("console", note_message)
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(cluster.sign_in_link)
        yield page
    assert not faults


def waiting_for(gate):
    """A mapper whose first task does not end before the file `gate` exists."""

    def mapper(offset, line):
        context = task_context()
        while context.index == 0 and not context.fs.exists(gate):
            time.sleep(0.1)
        yield line, 1

    return mapper


def upload(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/html", "buffer": data})


def test_a_file_is_uploaded_previewed_downloaded_renamed_and_deleted(page, expect, fs, folder):
    name, data = f"{MARKUP} 100%#.html", b"<script>alert(1)</script>\n" * 100_000
    page.goto(f"/files{folder}")
    upload(page, name, b"old")
    expect(page.get_by_text(f"Uploaded {name}")).to_be_visible()
    upload(page, name, data)
    expect(page.get_by_role("dialog")).to_contain_text("already in this folder")
    assert fs.read_bytes(f"{folder}/{name}") == b"old"
    page.get_by_role("button", name="Replace").click()
    expect(page.get_by_role("row", name=name)).to_contain_text("2.5 MB")
    assert fs.read_bytes(f"{folder}/{name}") == data

    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("#preview")).to_contain_text("<script>alert(1)</script>")
    with page.expect_download() as download:
        page.get_by_title("Download").click()
    assert download.value.path().read_bytes() == data

    page.get_by_role("button", name="Rename").click()
    page.keyboard.type("a:b\n")
    expect(page.get_by_role("alert")).to_contain_text("Invalid path name")
    page.get_by_label("New name").fill("plain.txt")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{folder}/plain.txt")

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Move to trash").click()
    expect(page.get_by_text("This folder is empty")).to_be_visible()
    assert fs.listdir(folder) == []


def test_a_dropped_folder_is_uploaded(page, expect, fs, folder, tmp_path):
    (tmp_path / "books/old").mkdir(parents=True)
    (tmp_path / "books/a.txt").write_text("one")
    (tmp_path / "books/old/b.txt").write_text("two")
    page.goto(f"/files{folder}")
    devtools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "books")], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 200, "data": dragged}
        )
    expect(page.get_by_role("row", name="books")).to_contain_text("2 entries")
    expect(page.get_by_text("Uploading")).to_have_count(0)
    assert fs.read_bytes(f"{folder}/books/a.txt") == b"one"
    assert fs.read_bytes(f"{folder}/books/old/b.txt") == b"two"


def test_a_picture_is_previewed(page, fs, folder):
    fs.write_bytes(f"{folder}/a.png", page.screenshot())
    page.goto(f"/files{folder}/a.png")
    assert page.get_by_alt_text("a.png").evaluate("image => image.naturalWidth") == 1280


def test_updates_leave_focus_and_typing_alone(page, expect, fs, folder):
    fs.write_bytes(f"{folder}/m", b"")
    page.goto(f"/files{folder}")
    page.keyboard.press("/")
    page.keyboard.type("half a na")
    page.get_by_role("button", name="Delete m", exact=True).focus()
    fs.write_bytes(f"{folder}/a", b"")
    expect(page.get_by_text("2 entries")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("half a na")
    expect(page.get_by_role("button", name="Delete m", exact=True)).to_be_focused()


def test_a_job_is_followed_to_its_end(page, expect, fs, folder):
    fs.write_many({f"{folder}/in/{number}": b"x\ny\nz\n" for number in range(12)})
    job = Job(waiting_for(f"{folder}/gate"), sum, reducers=2, name=MARKUP)
    job.submit(f"{folder}/in", f"{folder}/out")
    expect(page.get_by_role("link", name=f"The master of {MARKUP}")).to_be_visible()
    page.get_by_role("link", name=MARKUP, exact=True).click()
    expect(page.get_by_text("11 of 12 tasks")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} running")

    fs.write_bytes(f"{folder}/gate", b"")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} succeeded")
    expect(page.locator(".timeline a.succeeded")).to_have_count(14)
    expect(page.locator("#shuffle")).to_contain_text("Across racks")
    expect(page.get_by_role("button", name="Kill")).to_have_count(0)

    box = page.locator("[data-row]").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 10, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"_\d{4}\?from=[\d.]+&to=[\d.]+$"))
    page.get_by_role("link", name="Whole job").click()
    expect(page.locator(".timeline a.succeeded")).to_have_count(14)
    page.get_by_role("link", name=f"{folder}/out").click()
    expect(page.get_by_role("link", name="_SUCCESS", exact=True)).to_be_visible()


def test_a_failed_tasks_error_is_read_by_keyboard(page, expect, fs, folder):
    def mapper(offset, line):
        print("about to fail on", line)
        raise ValueError(f"cannot parse {line}")
        yield

    fs.write_bytes(f"{folder}/in", MARKUP.encode())
    job = Job(mapper, tuning={"max_attempts": 2}).submit(f"{folder}/in", f"{folder}/out")
    page.goto(f"/jobs/{job.id}")
    first_card = page.locator("main .card").first
    expect(first_card).to_contain_text(f"ValueError: cannot parse {MARKUP}")
    expect(page.locator(".timeline a.failed")).to_have_count(2)

    page.get_by_role("link", name="Zoom in").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".timeline a").last).to_be_focused()
    expect(page.locator("#tip")).to_contain_text("ValueError")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Map 0, attempt")
    expect(first_card).to_contain_text('raise ValueError(f"cannot parse {line}")')
    expect(page.get_by_label("stdout")).to_contain_text(f"about to fail on {MARKUP}")


def test_a_job_is_killed(page, expect, fs, folder):
    fs.write_bytes(f"{folder}/in", b"x\n")
    job = Job(waiting_for(f"{folder}/never")).submit(f"{folder}/in", f"{folder}/out")
    page.goto(f"/jobs/{job.id}")
    page.get_by_role("button", name="Kill").click()
    page.get_by_role("dialog").get_by_role("button", name="Kill").click()
    expect(page.locator("#error")).to_contain_text("Killed from the console")
    assert job.done()


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def is_dark():
        colour = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert not is_dark()


def test_a_lost_connection_is_shown_and_recovered_from(page, expect, cluster):
    cluster.kill("console")
    expect(page.locator("#live")).to_have_text("No connection")
    cluster.start()
    expect(page.locator("#live")).to_have_text("Live")


def test_a_stopped_nodes_blocks_heal(page, expect, cluster, fs, folder):
    fs.write_bytes(f"{folder}/a", bytes(8 << 10), block_size=1 << 10)
    stopped = fs.block_locations(f"{folder}/a")[0].nodes[0]
    page.goto(f"/files{folder}/a")
    row, copies = page.locator(f"tr[data-key={stopped}]"), page.locator(".replica")
    expect(copies).to_have_count(24)
    expect(row.get_by_label(f"Block 0 on {stopped}")).to_be_visible()

    cluster.stop_node(stopped)
    expect(row).to_contain_text("dead")
    expect(page.locator("#verdict")).to_have_text("Every block has its 3 copies.")
    expect(copies).to_have_count(24)
    expect(row.locator(".replica")).to_have_count(0)
    assert copies.evaluate_all("all => all.filter(copy => copy.getAnimations().length).length")

    page.get_by_role("link", name="Cluster").click()
    expect(page.get_by_label("What is wrong")).to_contain_text(f"{stopped} is down")
    cluster.start_node(stopped)
    expect(page.get_by_text("All is well")).to_be_visible()
