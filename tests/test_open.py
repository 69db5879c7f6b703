"""The server of `activebasis open`: its command, its saved work, and whom it lets in."""

import csv
import http.client
import io
import json
import shlex
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import httpx
import numpy as np
import pytest
import tifffile
from browsing import opened

import activebasis as ab
from activebasis.app.catalogue import Catalogue, plain_name
from activebasis.app.edits import Count, Drop, Learn, Mark, Region, Rename, Restart
from activebasis.app.history import History
from activebasis.app.results import Search
from activebasis.app.routes import MAX_UPLOAD
from activebasis.app.searching import search_images
from activebasis.app.store import Store, default_folder
from activebasis.app.tiles import TILE, Tiles, View
from activebasis.files.model_file import encode_model
from activebasis.names import Export


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, pond, pond_model):
    folder = tmp_path_factory.mktemp("open")
    (folder / "ponds").mkdir()
    cv2.imwrite(str(folder / "ponds/a.png"), pond[0])
    cv2.imwrite(str(folder / "ponds/b.png"), pond[0][::-1, ::-1])
    (folder / "ponds/broken.png").write_text("no picture")
    pond_model.save(folder / "pond.json")
    return folder


@pytest.fixture(scope="module")
def running(inputs):
    with opened(inputs, "ponds", "--model", "pond.json") as site:
        yield site


@pytest.fixture
def site(running):
    running.undo_edits()
    running.settled()
    return running


def first_image(site):
    return site.settled()["images"][0]


def objects_of(site, row):
    return site.client.get(f"images/{row['key']}/objects/{row['result']}").json()["marks"]


def test_the_folder_holds_what_the_repeating_command_writes(site, cli, monkeypatch, tmp_path):
    site.edit("region", box=[0, 0, 150, 180])
    site.edit("scale", pixel_size="0.5um")
    site.edit("threshold", score=0.6)
    command = site.settled()["commands"]["sh"][0]
    monkeypatch.chdir(site.folder)
    words = [tmp_path if w == "RESULTS" else w for w in shlex.split(command)]
    assert "broken.png" in cli(*words[1:])[2]
    for table in ("counts.csv", "detections.csv"):
        assert (site.folder / "ponds-counts" / table).read_text() == (tmp_path / table).read_text()
    assert "area_um2" in (tmp_path / "detections.csv").read_text()


@pytest.mark.parametrize("export", list(Export))
def test_each_export_is_what_the_library_writes(site, export, tmp_path, monkeypatch):
    monkeypatch.chdir(site.folder)
    ab.export(ab.load("pond.json").find_all(["ponds/a.png", "ponds/b.png"]), tmp_path, export)
    archive = zipfile.ZipFile(io.BytesIO(site.client.post("take", json={"what": export}).content))
    files = list(tmp_path.glob(f"{export}/*")) or [tmp_path / "coco.json"]
    assert {name: archive.read(name) for name in archive.namelist()} == {
        path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files
    }


def test_a_table_that_is_taken_has_the_edit_made_just_before(site):
    site.edit("rename", kind="fish", name="=trout")
    table = site.client.post("take", json={"what": "counts.csv"}).text
    assert {row["kind"] for row in csv.DictReader(io.StringIO(table))} == {"'=trout", "leaf"}


def test_a_refused_mark_is_told_and_those_beside_it_are_learned(site):
    row = first_image(site)
    first, second = ([mark[3], mark[4]] for mark in objects_of(site, row)[:2])
    for point in (first, [9000, 9000], second):
        site.edit("mark", image=row["key"], point=point, negative=True)
    state = site.settled()
    assert "a.png: the point (9000, 9000) lies outside" in state["notices"][-1][1]
    left = np.reshape([mark[3:5] for mark in objects_of(site, state["images"][0])], (-1, 1, 2))
    assert np.linalg.norm(left - [first, second], axis=2).min(initial=99) > 5
    assert state["steps"] == 3


def test_edits_of_two_tabs_are_all_kept_and_one_undo_is_not_done_twice(site):
    with ThreadPoolExecutor(2) as tabs:
        list(tabs.map(lambda n: site.edit("scale", pixel_size=f"{n}um"), range(1, 11)))
    work = json.loads((site.folder / "ponds-counts/.activebasis/page/work.json").read_text())
    assert {edit["pixel_size"] for edit in work["done"][1:]} == {f"{n}um" for n in range(1, 11)}
    last = site.state()["undo"]["id"]
    assert [site.client.post("do/undo", json=last).status_code for _ in range(2)] == [200, 400]


def test_stopping_says_if_the_tables_lack_an_edit(inputs):
    with opened(inputs, "ponds", "--model", "pond.json", "--out", "stopped") as site:
        site.client.post("do/cancel", content="null").raise_for_status()
        site.edit("scale", pixel_size="2mm").raise_for_status()
    assert "The tables in stopped are not up to date" in site.errors


@pytest.mark.filterwarnings("ignore::activebasis.errors.InputWarning")
def test_a_channel_that_was_chosen_for_the_model_is_told(tmp_path, pond, pond_model):
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([0 * pond[0], pond[0]]), metadata=metadata)
    store = Store(tmp_path)
    (image,) = Catalogue(tmp_path, [bytes(tmp_path / "a.ome.tif")], {}, ()).images.values()
    store.write(store.model_file("1"), encode_model(pond_model.dictionary))
    (summary,) = search_images(store, [(Search("a", "", "1", None, None, ""), image)], 1)
    assert summary.notes == ["The model names no channel, so channel DAPI is searched."]


def test_folders_of_one_name_do_not_share_their_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = tmp_path / "may/scans", tmp_path / "june/scans"
    first.mkdir(parents=True)
    Store(default_folder([first])).write_work([bytes(first)], History(), {})
    assert default_folder([first]).name == "scans-counts"
    assert default_folder([second]).name == "scans-counts-2"
    first.parent.rename(second.parent)
    assert default_folder([second]).name == "scans-counts"


def test_only_the_token_from_the_page_itself_is_let_in(site):
    def status(path, **headers):
        return httpx.get(site.root + path, headers=headers, trust_env=False).status_code

    state = f"{site.token}/state"
    assert site.root.startswith("http://127.0.0.1:")
    assert status(f"?token={site.token}") == status(state, host="localhost:9") == 200
    for path in ("", "?token=wrong", "?token=é", "state", "wrong/state", "app/page/main.js"):
        assert status(path) == 403
    for header in ({"host": "example.test"}, {"origin": "http://example.test"}, {"origin": "null"}):
        assert status(state, **header) == 403


def test_no_file_is_read_by_its_path(site):
    for path in ("images/pond.json", "images/..%2Fpond.json", "app/page/%2E%2E/server.py"):
        assert site.client.get(path).status_code in (400, 404)
    assert site.client.post("take", json={"what": "../pond.json"}).status_code == 400
    assert site.edit("load", name="m", version="../../../../pond").status_code == 400


def test_too_large_an_upload_is_refused_before_it_is_sent(site):
    connection = http.client.HTTPConnection("127.0.0.1", httpx.URL(site.root).port)
    headers = {"content-length": str(MAX_UPLOAD + 1)}
    connection.request("POST", f"/{site.token}/images?name=big.tif", headers=headers)
    answer = connection.getresponse()
    assert (answer.status, answer.read()) == (413, b"big.tif: it is larger than 1,000 MB")
    connection.close()


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        ("model?name=mine.json", b"{}", "mine.json: the model file is damaged"),
        ("images?name=notes.txt", b"text", "notes.txt: this is not an image"),
        ("do/edit", b"[", ""),
        ("do/edit", b'{"type": "scale", "id": "1", "pixel_size": "wide"}', "a pixel size is"),
        ("do/edit", b'{"type": "learn", "id": "1"}', "there is a model already"),
        ("do/edit", b'{"type": "omit", "id": "1", "image": "x"}', "no such image"),
    ],
)
def test_bad_requests_are_refused_and_change_nothing(site, path, content, said):
    answer = site.client.post(path, content=content)
    assert answer.status_code == 400
    assert said in answer.text
    assert site.state()["undo"]["type"] == "load"


def test_the_command_says_why_it_cannot_start(site, cli, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/counts.csv").write_text("kept")
    (tmp_path / "torn/.activebasis/page").mkdir(parents=True)
    (tmp_path / "torn/.activebasis/page/work.json").write_text("{")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, status, said in (
            (["absent.png"], 1, "absent.png: there is no such file"),
            (["--model", "absent.json"], 1, "absent.json: "),
            (["--out", "old"], 1, "old: the folder holds the results of another command"),
            (["--out", "torn"], 1, "work.json: it cannot be read"),
            (["--port", port], 1, f"port {port}: "),
            (["--out", site.folder / "ponds-counts"], 2, "another run is writing"),
        ):
            result = cli("open", "--no-browser", *arguments)
            assert result[:2] == (status, "")
            assert said in result[2]
    assert (tmp_path / "old/counts.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("../../a.png", "a.png"),
        ("/day 1/.x/a.png", "day 1/x/a.png"),
        ("C:\\b.TIF", "C__b.TIF"),
        ("ü.png", "ü.png"),
    ],
)
def test_a_dropped_path_is_visible_and_stays_in_its_folder(name, kept):
    assert plain_name(name) == kept


def test_the_finest_tiles_are_the_pixels_of_a_channel(tmp_path):
    stack = np.random.default_rng(0).integers(0, 256, (2, 600, 1100), np.uint8)
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata=metadata)
    tiles = Tiles(*ab.pages_of(tmp_path / "a.ome.tif"))

    def tile(*place, white=1):
        content, _ = tiles.tile(*place, View(channel="GFP", white=white))
        return cv2.imdecode(np.frombuffer(content, np.uint8), 0)

    assert tiles.facts()["channels"] == [("DAPI", "0 (DAPI)"), ("GFP", "1 (GFP)")]
    corner = stack[1, TILE:, 2 * TILE :]
    assert np.array_equal(tile(0, 2, 1), corner)
    assert np.array_equal(tile(0, 2, 1, white=0.5), np.minimum(2.0 * corner, 255))
    assert tile(2, 0, 0).shape == (150, 275)


def test_a_version_names_only_what_the_model_learns():
    box = Mark("1", "image", box=(0, 0, 9, 9), kind="a")
    history = History((box, Rename("2", "a", "b"), Learn("3")))
    assert [example.kind for example in history.examples] == ["b"]
    assert history.adding(Region("4", (0, 0, 5, 5))).version == history.version
    dropped = history.adding(Drop("4", "b"))
    assert dropped.version != history.version == dropped.at(3).version
    assert dropped.at(3).at(4) == dropped
    assert not dropped.at(3).adding(Region("5")).undone
    restarted = dropped.adding(Restart("5"))
    assert (restarted.version, restarted.examples) == (None, [])


def test_the_commands_rules_groups_and_exclusions_reach_the_folder(inputs):
    flags = ["--max-area", "1", "--group", "folder", "--gate", "big=area>5", "--exclude", "b.png"]
    for _ in range(2):  # The same command again adds no edit.
        with opened(inputs, "ponds", "--model", "pond.json", "--out", "ruled", *flags) as site:
            assert site.settled()["steps"] == 2
    assert ab.load(inputs / "ruled/model.json").rules.max_area == 1
    rows = csv.DictReader(io.StringIO((inputs / "ruled/summary.csv").read_text()))
    cells = {(row["image"], row["group"], row["count"], row["big"]) for row in rows}
    assert cells == {("ponds/a.png", "ponds", "0", "0")}


def test_rules_that_are_set_before_learning_are_those_of_the_first_model():
    learn = Learn("b")
    history = History((Count("a", {"min_area": 5}), learn, Count("c", {"border": "frame"})))
    assert history.rules(learn) == {"min_area": 5}
    assert [step.edit.id for step in history.steps] == ["b", "c"]
