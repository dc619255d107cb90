import pytest

import qfr
from qfr.matching.graphs import read_keypoints
from tests.io.texts import written

POINTS = [[1.5, 20], [3, 40.25], [5, 60]]


@pytest.mark.parametrize(
    "text",
    [
        "Y,X\n20,1.5\n40.25,3\n60,5",
        "Car 1\nid;part;x (px);y (px);seen\n1;wheel;1,5;20;yes\n2;door;3;40,25;no\n3;lamp;5;60;",
        ",x,y\n0,1.5,20\n1,3,40.25\n2,5,60",
        "y 20 40.25 60\nx 1.5 3 5",
        "# y x\n20 1.5\n40.25 3\n60 5",
        '"x" "y"\n"1" 1.5 20\n"2" 3 40.25\n"3" 5 60',
        "x 1.5 3 5\ny 20 40.25 60",
        "# parts\r\n1.5\t20\r\n\r\n3\t40.25\r\n5\t60",
    ],
)
def test_keypoint_variants(tmp_path, text):
    assert read_keypoints(written(tmp_path, text)).tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ,Label,X,Y\n1,,1,2\n2,,3,4\n3,Mean,2,3\n4,Min,1,2\n5,Max,3,4", "line 4: .*summary"),
        ("x,y,part\n1,2,a\n5,1,b\n6,3,Total (2)", "line 4: .*summary"),
        ("landmark,col,row\n17,1.5,20\n4,3,40.25\n9,5,60", "--index"),
    ],
)
def test_rows_and_columns_that_may_not_be_coordinates_are_refused(tmp_path, text, cause):
    with pytest.raises(qfr.InputError, match=cause):
        read_keypoints(written(tmp_path, text))


def test_points_in_space_are_told_from_numbered_points(tmp_path):
    assert read_keypoints(written(tmp_path, "z,x,y\n3,1,2\n6,4,5")).tolist() == [
        [1, 2, 3],
        [4, 5, 6],
    ]
    assert read_keypoints(tmp_path / "file", format="xy").tolist() == [[1, 2], [4, 5]]
    numbered = written(tmp_path, "1 1.5 20\n2 3 40.25\n3 5 60")
    with pytest.raises(qfr.InputError, match="--index"):
        read_keypoints(numbered)
    assert read_keypoints(numbered, index=True).tolist() == POINTS
    assert read_keypoints(numbered, index=False).shape == (3, 3)
