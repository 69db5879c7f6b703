"""Groups, gates, sheets, measurements, and the slices of a stack."""

import json
import math
from dataclasses import replace
from pathlib import Path

import blobs
import numpy as np
import pytest
import tifffile
from blobs import drawn, places
from scipy import stats
from test_rules import rows_of

import activebasis as ab
from activebasis.analysis.gates import Gate
from activebasis.analysis.groups import Group, compared, group_rows
from activebasis.analysis.neighbours import held_counts
from activebasis.analysis.slices import Slice, linked
from activebasis.files.samples import read_sheet

MODEL = blobs.model()
DISCS = [(13, x, y) for y in (25, 60, 95) for x in (25, 60, 95, 130)]
COUNTS = {"ctrl/wt_1.tif": 10, "ctrl/ko_2.tif": 12, "drug/wt_3.tif": 5, "drug/ko_4.tif": 0}


@pytest.fixture
def found(tmp_path, monkeypatch):
    """Fields in two folders. Every third cell has the marker, which one file has first."""
    monkeypatch.chdir(tmp_path)
    for name, count in COUNTS.items():
        planes = {"dna": drawn(DISCS[:count]), "GFP a": drawn(DISCS[:count:3], tone=500)}
        order = sorted(planes, reverse="wt_3" not in name)
        Path(name).parent.mkdir(exist_ok=True)
        metadata = {"axes": "CYX", "Labels": order}
        tifffile.imwrite(name, np.array([planes[n] for n in order]), imagej=True, metadata=metadata)
    return MODEL.find_all(COUNTS, channel="dna")


@pytest.fixture
def find(cli, monkeypatch):
    monkeypatch.setattr("activebasis.api.load", lambda path: blobs.model(Path(path).stem))
    return lambda *arguments: cli("find", "cell.json", *arguments, "--out", "out")


def test_groups_and_gates(found):
    gates = {
        "green": "mean_GFP a>300",
        "top": "y < 30 and x>=60 & kind == cell",
        "first": "mean_1>300",
    }
    table = ab.summary(found, group="folder", gates=gates)
    assert [*table][:5] == ["image", "page", "kind", "group", "count"]
    assert table["group"].tolist() == ["ctrl", "ctrl", "drug", "drug"]
    counts = [table[name].tolist() for name in ("count", *gates)]
    assert counts == [[10, 12, 5, 0], [4, 4, 2, 0], [3, 3, 3, 0], [4, 4, 5, 0]]
    assert ab.summary(found, group=r"^(\w\w)_")["group"].tolist() == ["wt", "ko"] * 2
    with pytest.warns(UserWarning, match="ko_2.tif and 1 more have no group"):
        assert ab.summary(found, group="wt")["group"].tolist() == ["wt", ""] * 2


def test_an_image_that_lacks_a_gates_column_has_a_blank_and_no_zero(found):
    table = ab.summary([MODEL.find(drawn(DISCS)), found[0]], gates={"green": "mean_1>300"})
    np.testing.assert_array_equal(table["green"], [np.nan, 4])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--gate", "a=mean_7>3"), "'mean_7'"),
        (("--gate", "a=area_um2>3"), "'area_um2'"),
        (("--gate", "a=__import__('os').mkdir('ran')>0"), "__import__"),
        (("--gate", "a=area>x"), "x is no number"),
        (("--gate", "a=area"), "gate a"),
        (("--gate", "area>=3"), "'area>=3'"),
        (("--gate", "count=area>3"), "gate count"),
        (("--gate", "a=kind==cel"), "'cel'"),
        (("--group", "(("), "'(('"),
        (("--group", "folders"), "'folders'"),
        (("--min-area", "5um2"), "5um2"),
        (("--border", "edge"), "'edge'"),
        (("--exclude", "wt_9.tif"), "wt_9.tif"),
    ],
)
def test_a_wrong_flag_is_named_before_any_search(found, find, monkeypatch, flags, message):
    monkeypatch.setattr(blobs.Blobs, "search", None)
    status, _, errors = find("ctrl", "drug", *flags)
    assert (status, message in errors, Path("out").exists()) == (2, True, False)


def test_the_command_writes_the_summary_the_groups_and_a_record(found, find):
    flags = ("--channel", "dna", "--group", "folder", "--gate", "green=net_GFP a>200", "--jobs", 1)
    status, _, notes = find("ctrl", "drug", *flags, "--exclude", "ko_4")
    assert (status, "use the columns with names" in notes) == (0, True)
    assert [(r["count"], r["green"]) for r in rows_of("out/summary.csv")] == [
        ("12", "4"),
        ("10", "4"),
        ("5", "2"),
    ]
    groups = [(r["measure"], r["group"], r["images"], r["mean"]) for r in rows_of("out/groups.csv")]
    assert groups[:2] == [("count", "ctrl", "2", "11"), ("count", "drug", "1", "5")]
    assert ">% green<" in Path("out/groups.svg").read_text()
    record = json.loads(Path("out/run.json").read_text())
    assert (record["excluded"], record["version"]) == (["drug/ko_4.tif"], ab.__version__)
    assert record["command"].endswith("--gate 'green=net_GFP a>200' --exclude ko_4 --out RESULTS")


def test_intervals_agree_with_scipy_and_hold_the_true_change():
    values = np.array([3.0, 8, 4, 9])
    assert Group("a", values).interval == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    rng, held = np.random.default_rng(0), 0
    for _ in range(400):
        _, low, high = Group("b", rng.normal(62, 6, 4)).change_from(
            Group("a", rng.normal(100, 10, 5))
        )
        held += low <= -0.38 <= high
    assert 0.92 < held / 400 < 0.99
    assert math.isnan(Group("b", values).change_from(Group("a", np.array([0.0, 9])))[1])


@pytest.mark.parametrize(
    "text",
    [
        "image,Dose (mg),dilution,volume_ml\nwt_1.tif,007,1e-3,0.1\nko_2.tif,b,100,0.05\n",
        "\ufeffPlates;;;\r\n\r\nFile name;Dose (mg);Dilution;Volume (mL)\r\n"
        "WT_1;007;0,001;0,1\r\nctrl\\ko_2.tif;b;1:100;0,05\r\n;;;",
        "Image\tDose (mg)\tDilution factor\tVolume (µL)\n"
        "ctrl/wt_1\t007\t10⁻³\t100\nko_2\tb\t-2\t50\nother\tc\t1\t1\n",
        "image,Dose (mg),dilution,volume\nwt_1.tif,007,10^-3,100 ul\nko_2.tif,b,100x,0.05mL\n",
    ],
)
def test_a_sheet_is_joined_as_people_save_it(found, text):
    Path("s.csv").write_bytes(text.encode())
    with pytest.warns(UserWarning, match="wt_3.tif has no row"):
        table = ab.summary(found[:3], group="dose (mg)", sheet="s.csv")
    assert table["group"].tolist() == table["Dose (mg)"].tolist() == ["007", "b", ""]
    np.testing.assert_allclose(table["cfu_per_ml"], [1e5, 24000, np.nan])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('wt_1,"1,000",0.1', "line 2: 1,000 may have decimals or thousands"),
        ("wt_1,10,100", "line 2: the volume 100 needs a unit"),
        ("wt_1,0,0.1", "line 2: the dilution is '0'"),
        ("wt_1,ten,0.1", "line 2: dilution is 'ten'"),
        ("wt_1,1,1\nwt_1.tif,1,1", "line 3: wt_1.tif has a row already"),
        ("other,1,1", "names none of the images"),
    ],
)
def test_a_doubtful_sheet_is_refused(found, rows, message):
    Path("s.csv").write_text(f"image,dilution,volume\n{rows}\n")
    with pytest.raises(ab.InputError, match=message):
        ab.summary(found, sheet="s.csv")


def test_a_sheet_may_have_a_row_for_each_well(tmp_path):
    (tmp_path / "s.csv").write_text("image,well,group\nimage,a1,low\nimage,A2,high\n")
    found = MODEL.find(drawn(DISCS), region={"A1": (0, 0, 40, 120), "A2": (40, 0, 120, 120)})
    table = ab.summary(found, sheet=tmp_path / "s.csv")
    assert dict(zip(table["group"], table["count"], strict=True)) == {"low": 3, "high": 9}
    (tmp_path / "s.csv").write_text("image,n\na,1\n")
    with pytest.raises(ab.InputError, match=r"a may be x/a\.png or y/a\.png"):
        read_sheet(tmp_path / "s.csv").joined(["x/a.png", "y/a.png"])


def test_a_well_that_has_its_own_image_needs_no_region(found):
    Path("s.csv").write_text("image,well,dilution,volume\nwt_1,A1,neat,0.5\nko_2,A2,10,1\n")
    assert ab.summary(found[:2], sheet="s.csv")["cfu_per_ml"].tolist() == [20, 120]


def test_an_images_regions_add_up_their_counts_and_average_their_cfu():
    rows = [{"kind": "a", "group": "g", "count": n, "cfu_per_ml": 100 * n} for n in (2, 6)]
    comparison = compared([("plate", row) for row in rows], [])
    assert [group.values.tolist() for (group,) in comparison.values()] == [[8], [400]]


def test_an_object_that_is_left_out_is_no_part_of_its_neighbours_ring():
    found = MODEL.counting(min_area=100).find(drawn([(21, 40, 40), (7, 56, 40)]))
    assert found.ring_0.tolist() == [blobs.GROUND]


def test_background_ring_and_nearest_neighbour():
    discs = [(21, 30, 30), (21, 54, 30), (21, 120, 80)]
    slope = np.arange(160) * 2.0
    marker = drawn(discs, tone=400) + slope + (drawn([(31, 120, 80)], tone=150) - 100.0)
    found = MODEL.find(
        np.dstack([drawn(discs), marker]), channel=0, channel_axis=2, pixel_size="2um"
    )
    assert found.net_1 == pytest.approx([300, 300, 350], abs=20)
    assert found.background_1[2] == pytest.approx(100 + 240, abs=1)
    assert found.ring_1[2] == pytest.approx(150 + 240, abs=3)
    assert found.nearest_um == pytest.approx([48, 48, 2 * math.hypot(66, 50)])
    assert np.isnan(found[:1].nearest).all()


def test_spots_are_counted_in_their_nuclei(find):
    nuclei, spots = drawn([(41, 40, 40), (41, 110, 60)]), [(5, 30, 40), (5, 45, 45), (5, 110, 60)]
    found = blobs.model("nucleus", "spot").find(nuclei + drawn(spots) - blobs.GROUND)
    assert found.contains_spot.tolist() == [2, 1, 0, 0, 0]
    assert not found.contains_nucleus.any()
    other = blobs.model("spot").find(drawn([*spots, (5, 140, 100)]))
    assert MODEL.find(nuclei).containing(other).to_table()["contains_spot"].tolist() == [2, 1]


def stack():
    """Two time points of a sphere, a cell that one slice misses, and another far below that one."""
    slices = [[] for _ in range(8)]
    for z, size in enumerate([7, 15, 19, 15, 7], 1):
        slices[z].append((size, 40 + z, 40))
    for z in (0, 2, 3, 6, 7):
        slices[z].append((13, 110, 80))
    planes = np.array([list(map(drawn, slices))] * 2)
    tifffile.imwrite("stack.tif", planes, imagej=True, metadata={"axes": "TZYX"})


def test_an_object_in_a_stack_counts_once_at_each_time(find):
    stack()
    found = MODEL.find_all("stack.tif")
    rows = [row for one in found for row in zip(one.t, one.z, one.z_first, one.z_last, strict=True)]
    assert rows == [(t, *row) for t in (0, 1) for row in [(2, 0, 3), (3, 1, 5), (6, 6, 7)]]
    assert places(found[3]) == [(43, 40)]
    assert sum(map(len, MODEL.find_all("stack.tif", per_slice=True))) == 20
    # A sphere that is too large leaves no caps to be counted.
    assert sum(map(len, MODEL.counting(max_area=200).find_all("stack.tif"))) == 4
    assert "6 objects" in find("stack.tif", "--group", "folder", "--gate", "deep=z_last>4")[1]
    assert [(r["images"], r["mean"]) for r in rows_of("out/groups.csv")] == [
        ("2", "3"),
        ("2", "66.66667"),
    ]
    assert "20 objects" in find("stack.tif", "--per-slice", "--overwrite")[1]


def test_the_report_shows_what_was_left_out_and_its_plots_can_be_saved(found, tab):
    from playwright.sync_api import expect

    found = MODEL.counting(region=(0, 0, 110, 120)).find_all(COUNTS, channel="dna")
    ab.export(found, "out", group="folder", gates={"<b>": "mean_GFP a>300"})
    page = tab(Path("out/report.html").absolute().as_uri())
    page.get_by_role("button", name="6 outside the region").click()
    expect(page.locator("#pointer")).to_contain_text("outside the region")
    expect(page.locator("#groups tr").nth(2)).to_contain_text("-76%")
    expect(page.locator("#histogram-plot .group")).to_have_count(2)
    expect(page.locator("#scatter-plot .points circle")).to_have_count(21)
    page.select_option("#scatter-y", "nearest")
    with page.expect_download() as download:
        page.click("#scatter-plot a")
    saved = download.value.path().read_text()
    assert all(part in saved for part in ('xmlns="', ">nearest<", "&lt;b&gt; &gt; 300", ">drug<"))


def test_another_models_objects_are_counted_from_the_command_line(find, monkeypatch):
    planes = {
        "dna": drawn([(41, 40, 40), (41, 110, 60)]),
        "fish": drawn([(5, 30, 40), (5, 45, 45)]),
    }
    metadata = {"axes": "CYX", "Labels": [*planes]}
    tifffile.imwrite("a.tif", np.array([*planes.values()]), imagej=True, metadata=metadata)

    def load(path):
        model, settings = blobs.model(path.stem), ab.Settings(channel=int(path.stem == "spot"))
        return ab.Model(replace(model.dictionary, settings=settings))

    monkeypatch.setattr("activebasis.api.load", load)
    assert find("a.tif", "--containing", "spot.json", "--gate", "two=contains_spot>=2")[0] == 0
    assert [row["contains_spot"] for row in rows_of("out/detections.csv")] == ["2", "0"]
    assert rows_of("out/summary.csv")[0]["two"] == "1"


def test_an_image_without_a_dish_is_an_error_and_has_no_row(find):
    dish = drawn([(110, 80, 60)], tone=300) + drawn([(9, 80, 60), (9, 10, 10)]) - blobs.GROUND
    tifffile.imwrite("dish.tif", dish)
    tifffile.imwrite("bench.tif", drawn(DISCS))
    status, _, errors = find("bench.tif", "dish.tif", "--region", "dish")
    assert (status, "bench.tif: no dish" in errors) == (1, True)
    assert [(row["image"], row["count"]) for row in rows_of("out/counts.csv")] == [
        ("dish.tif", "1")
    ]


def test_a_spot_is_not_linked_to_the_nucleus_in_the_next_slice():
    def stands(size):
        slices = [
            Slice(z, np.zeros((1, 2)), np.array([side]), np.array([kind]), np.ones(1))
            for z, (kind, side) in enumerate([("nucleus", 20.0), ("spot", size)])
        ]
        return sum(own.sum() for own, _, _ in linked(slices))

    assert (stands(5.0), stands(18.0)) == (2, 1)


def test_a_spot_does_not_contain_the_nucleus_whose_centre_it_covers():
    spot, centre = [ab.simulate.outline("disc", 5)], np.zeros((1, 2))
    held = [held_counts(spot, np.array([25]), centre, np.array([size]))[0] for size in (400, 4)]
    assert held == [0, 1]


@pytest.mark.parametrize("kind", ["H&E", "black and white", "<5 µm", "5'", '3" nail', "a b"])
def test_a_gate_can_name_any_kind_and_reads_back_from_its_text(kind):
    gate = Gate.parse("g", f"kind == {kind!r} AND x>30&&y<=60")
    assert gate.conditions == (("kind", "==", kind), ("x", ">", 30), ("y", "<=", 60))
    assert Gate.parse("g", str(gate)) == gate


def test_a_gate_can_name_any_channel_and_is_not_read_in_part():
    assert Gate.parse("g", "mean_H&E>3").conditions == (("mean_H&E", ">", 3),)
    for text in ("x>3 and", "x>3 &", "kind==H&E", "x>3>2", ""):
        with pytest.raises(ab.InputError, match="the gate g"):
            Gate.parse("g", text)


@pytest.mark.parametrize(("later", "change"), [(10, 1.0), (0, np.nan)])
def test_every_change_is_from_the_first_group_even_if_its_images_are_empty(later, change):
    images = [("ctrl", 0, 0), ("drug", 10, 4), ("ctrl", later, later // 5), ("other", 10, 4)]
    rows = [{"kind": "a", "group": group, "count": n, "on": on} for group, n, on in images]
    shares = [row for row in group_rows(compared(enumerate(rows), ["on"])) if row[0] == "% on"]
    np.testing.assert_array_equal([row[7] for row in shares[-2:]], [change] * 2)


def test_codes_that_are_equal_as_numbers_stay_apart(found):
    rows = ["image,group,dose", "wt_1,1.1,1.50", "ko_2,1.10,", "wt_3,1.1,2", "ko_4,2,2"]
    Path("s.csv").write_text("\n".join(rows))
    table = ab.summary(found, sheet="s.csv")
    assert table["group"].tolist() == ["1.1", "1.10", "1.1", "2"]
    np.testing.assert_array_equal(table["dose"], [1.5, np.nan, 2, 2])
