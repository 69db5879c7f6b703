"""Labels from tables, as people and their spreadsheets save them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import activebasis as ab

BLANK = np.zeros((100, 1500), np.uint8)
CLEAN = "image,x,y,kind\na.tif,1234.5,20,é\na.tif,7,8.25,b\n"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", BLANK)
    tifffile.imwrite("stack.tif", np.stack([BLANK] * 2))


def read(text, images=None, encoding="utf-8"):
    Path("a.csv").write_bytes(text.encode(encoding))
    return ab.read_labels("a.csv", images)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        "Counted by me, on Monday\n\n" + CLEAN.replace("é\n", "é\n,,,\n\n# the small one\n"),
        "sep=;\nIMAGE;X;Y;Kind;\na.tif;1234,5;20;é;\na.tif;7;8,25;b;\n",
        "File name;X (px);Y (px);Class\nA.TIF;1.234,5;20;é\nA.TIF;7;8,25;b\n",
        'label,y,x\né,20,"1234,5"\nb,"8,25",7\n',
        ',x,y,type\n0,"1,234.5",20,é\n,x,y,type\n1,7,8.25,b\n',
    ],
)
def test_a_table_reads_alike_however_it_is_saved(text):
    (labels,) = read(text, "a.tif")
    assert (labels.points.tolist(), labels.names) == ([[1234.5, 20], [7, 8.25]], ("é", "b"))


@pytest.mark.parametrize(
    "text",
    [
        "left,top,width,height\n10,20,30,40",
        "filename,width,height,xmin,ymin,xmax,ymax\na.tif,1500,100,10,20,40,60",
        "x,y,width,height,tilt,label\n24.5,39.5,40,30,90,1",
        " ,Label,Area,Mean,X,Y,BX,BY,Width,Height\n1,a.tif:0040-0025,9,9,26,41,10,20,30,40",
    ],
)
def test_boxes_in_each_layout(text):
    (labels,) = read(text)
    np.testing.assert_allclose(labels.boxes, [[10, 20, 30, 40]])
    assert labels.kinds is None


def test_it_says_when_x_and_y_might_be_a_corner():
    with pytest.warns(UserWarning, match="a.csv: x and y are taken as each box's centre"):
        assert read("x,y,width,height\n25,40,30,40")[0].centres.tolist() == [[25, 40]]


def test_it_says_when_two_kinds_might_be_one():
    with pytest.warns(UserWarning, match="a.csv: 'é' and 'É.' are taken as two kinds"):
        (labels,) = read("x,y,kind\n1,1,é\n2,2,e\u0301\n3,3,É.")
    assert labels.names == ("é", "é", "É.")


def test_a_point_among_boxes_makes_points_of_all():
    (labels,) = read("x,y,width,height,tilt\n25,40,30,40,0\n5,6,,,")
    assert labels.points.tolist() == [[25, 40], [5, 6]]


def test_imagej_counts_slices_from_one():
    counted = " ,Type,Slice,X,Y,Value\n1,1,2,5,6,99\n2,3,2,7,8,99"
    (labels,) = read(counted, "stack.tif")
    assert (labels.page.index, labels.names) == (1, ("1", "3"))
    (labels,) = read(" ,Mean,X,Y,BX,BY,Width,Height,Slice\n1,9,5.5,6.5,5,6,0,0,1", "stack.tif")
    assert (labels.page.index, labels.points.tolist()) == (0, [[5.5, 6.5]])


@pytest.mark.parametrize(("area", "point"), [(0, [5, 6]), (9, [4.5, 5.5])])
def test_imagej_measures_an_area_from_the_corner_and_a_point_from_the_centre(area, point):
    assert read(f" ,Area,X,Y\n1,{area},5,6")[0].points.tolist() == [point]


def test_cell_counters_table_has_its_coordinates_twice():
    (labels,) = read("Type,Slice,X,Y,Value,X(pixel),Y(pixel)\n1,1,5,6,99,5.000,6.000")
    assert labels.points.tolist() == [[5, 6]]


def test_imagejs_summary_rows_are_no_objects():
    summary = "3,Mean,9,6,7\n4,SD,0,1.4,1.4\n5,Min,9,5,6\n6,Max,9,7,8"
    (labels,) = read(f" ,Label,Mean,X,Y\n1,,9,5,6\n2,,9,7,8\n{summary}")
    assert labels.points.tolist() == [[5, 6], [7, 8]]


@pytest.mark.parametrize("measure", ["Mean", "Area"])
def test_imagej_measurements_of_an_image_with_a_scale_are_refused(measure):
    tifffile.imwrite("a.tif", BLANK, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    with pytest.raises(ab.InputError, match=r"a.csv: a.tif has a scale, .* in um"):
        read(f" ,{measure},X,Y\n1,9,5,6")


def test_images_with_no_objects():
    assert [len(labels.centres) for labels in read("x,y\n")] == [0]
    labels = read("image,page,x,y\nstack.tif,0,5,6\nstack.tif,1,,")
    assert [(one.page.index, len(one.centres)) for one in labels] == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row names the columns"),
        ("5,6\n7,8", "no row names the columns"),
        ("x_um,y_um\n5,6", "no row names the columns"),
        ("cx,cy,w,h\n.5,.4,.1,.1\n.9,.2,.1,.1", "all from 0 to 1, but must be in pixels"),
        ("x,y,X\n5,6,7", "two columns are called x"),
        ("x,y\n5,6\nfive,6", "line 3: x is 'five', which is no number"),
        pytest.param(f"x,y,tilt\n5,6,{'9' * 400}", "tilt .* is no number", id="infinite"),
        ("x,y\n5,", "line 2: y must be a number"),
        ("x,y\n5,5,6,5", "line 2: the row has 4 cells"),
        ("x;y\n1,234;6", "line 2: 1,234 may have decimals or thousands"),
        ("x;y\n1.234;6", "line 2: 1.234 may have decimals or thousands"),
        ("x;y\n1,5;6.5", "different decimal marks"),
        ("x,y\n5,600", r"a.tif: the point \(5, 600\) lies outside"),
        ("image,x,y\ngone.png,5,6", "its image gone.png is missing"),
        ("image,x,y\na.tif,5,6\n,7,8", "line 3: the row names no image"),
        ("image,x,y\nstack.tif,5,6", "stack.tif is a stack, and no page is named"),
        ("image,page,x,y\nstack.tif,2,5,6", "stack.tif has no page 2"),
        ("page,x,y\n0.5,5,6", "page must be a whole number"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(ab.InputError, match=f"a.csv.*{cause}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_remedy(encoding):
    with pytest.raises(ab.InputError, match=r"a.csv: .*save it as UTF-8"):
        read(CLEAN, encoding=encoding)
