"""Files, strings and buffers, against NumPy's own reading of them."""

import io

import numpy as np
import pytest

import numetal as nm
from arrays.support import DOUBLES, DTYPES, RECORD, assert_same, random_values
from catalogue.support import agrees, both_raise, lines

TABLE = "# time, flux\n1700000001,2.5\n1700000002,-0.1\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "read",
    [
        lambda xp: xp.loadtxt(["1 2"], like=3),
        lambda xp: xp.genfromtxt(["1 2"], like=3),
        lambda xp: xp.fromstring("1 2", sep=" ", like=3),
        lambda xp: xp.fromiter([1], int, like=3),
        lambda xp: xp.frombuffer(b"ab", "u1", like=3),
        lambda xp: xp.fromfile(__file__, "u1", like=3),
    ],
)
def test_like_must_be_an_array(read):
    for xp in (np, nm):
        with pytest.raises(TypeError, match="must be an array"):
            read(xp)


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 4)])
def test_a_stored_dtype_is_kept(shape):
    for dtype in (*DTYPES, *DOUBLES):
        host = random_values(dtype, shape)
        nm.save("ours", nm.asarray(host, dtype).T)
        np.testing.assert_array_equal(np.load("ours.npy"), host.T, strict=True)
        np.save("numpys", host.T.astype(dtype.newbyteorder(">")))
        assert_same(nm.load("numpys.npy"), host.T, doubles=True)


def test_results_go_to_the_device_that_is_asked_for(device):
    np.savez("a", x=np.zeros(2, RECORD))
    like = nm.zeros(1)
    with nm.device("cpu"):
        archive = nm.load("a.npz", device=device)
        results = [nm.loadtxt(["1 2"], like=like), np.fromiter([1], int, like=like), archive["x"]]
    assert [each.device for each in results] == [device] * 3 and results[2].dtype == RECORD


@pytest.mark.parametrize("savez", [nm.savez, nm.savez_compressed, np.savez])
def test_an_archive(savez):
    a = nm.asarray([1, 2], nm.int16)
    savez("a", a, rows=[a, a], step=0.1, names=["ra", "dec"])
    with nm.load("a.npz") as archive:
        assert sorted(archive) == sorted(archive.files) == ["arr_0", "names", "rows", "step"]
        assert len(archive) == 4 and "rows" in archive and "columns" not in archive
        assert_same([archive["arr_0"], archive.f.rows], [np.int16([1, 2]), np.int16([[1, 2]] * 2)])
        assert archive["step"].item() == 0.1 and archive.get("columns") is None
        assert type(archive["names"]) is np.ndarray and not hasattr(archive.f, "columns")
        with pytest.raises(KeyError, match="columns"):
            archive["columns"]


def test_objects_are_loaded_only_on_request():
    nm.save("a", {"gain": nm.asarray([2])})
    with pytest.raises(ValueError, match="allow_pickle"):
        nm.load("a.npy")
    assert nm.load("a.npy", allow_pickle=True).item()["gain"].tolist() == [2]


def test_a_mapped_file_stays_on_the_disk():
    nm.save("a", nm.asarray([1, 2, 3]))
    mapped = nm.load("a.npy", mmap_mode="r+")
    mapped[:2] = nm.asarray(mapped[1:])
    mapped.flush()
    assert np.load("a.npy").tolist() == [2, 3, 3]


READERS = """
xp.loadtxt("t.csv", delimiter=",")
xp.loadtxt("t.csv", "float64", delimiter=",", unpack=True, encoding="UTF8")
xp.loadtxt("t.csv", int, delimiter=",", usecols=xp.asarray([0]), ndmin=2)
xp.loadtxt("t.csv", complex, delimiter=",", skiprows=1, max_rows=1)
xp.loadtxt(open("t.csv", "rb").readlines(), delimiter=",")
xp.loadtxt("t.csv", [("t", "i8"), ("flux", "float64")], delimiter=",", unpack=True)
xp.genfromtxt("t.csv", delimiter=",")
xp.genfromtxt("t.csv", "float64", "#", ",")
xp.genfromtxt("t.csv", delimiter=",", names=True)["time"]
t = xp.genfromtxt("t.csv", None, delimiter=",", names=True); t["time"], t["flux"]
xp.genfromtxt("gaps.csv", delimiter=",")
xp.genfromtxt("gaps.csv", delimiter=",", filling_values=xp.asarray([9])[0])
xp.fromregex("gaps.csv", r"^(.),(.)", [("a", "i2"), ("b", "f4")])["a"]
xp.fromfile("list.txt", sep=" "), xp.fromfile("list.txt", count=9, sep=" ")
xp.fromfile("list.txt", "float64", 2, sep=" ")
"""


@pytest.mark.parametrize("line", lines(READERS))
@pytest.mark.parametrize("default", [nm.float32, nm.float64])
def test_text_as_people_save_it_reads_like_a_clean_file(line, default, tmp_path):
    texts = {"t.csv": TABLE, "gaps.csv": "1,2\n,4\n", "list.txt": "0.1 2\n3\n"}

    def read(**options):
        for name, text in texts.items():
            (tmp_path / name).write_text(text, **options)
        return repr(eval(f"({line.replace('t = ', '(t := ').replace('; ', '), ')})", {"xp": nm}))

    with nm.set_default_float(default):
        assert read(encoding="utf-8-sig", newline="\r\n") == read()
        agrees(line)


@pytest.mark.parametrize(
    "line",
    lines("""
xp.fromstring("1, 0.1", sep=",")
xp.fromstring(b"16777217 2 3", int, 2, sep=" ")
xp.fromiter((x / 10 for x in range(4)), float)
xp.fromiter((x / 10 for x in range(4)), xp.float64, 3)
xp.fromiter((x for x in v), "i1")
xp.fromiter(v, (int, 2))
xp.fromiter([], bool)
xp.frombuffer(b"0123456789", ">u2", 2, 1) + 0
xp.frombuffer(v.tobytes(), xp.float64)
xp.frombuffer(v, "u1")
xp.frombuffer(bytearray(), "u1")
open("raw", "wb").write(v.tobytes()); xp.fromfile("raw", "i4", 3, offset=4)
xp.savetxt("t", [v, v], "%d", ",", header="h"); open("t").read()
xp.savetxt("t.gz", v); xp.loadtxt("t.gz")
xp.array2string(v, separator=";", formatter={"int": hex})
xp.array_repr(v[:0]), xp.array_str(v), xp.array_str(v[0, ...])
"""),
)
def test_strings_buffers_and_iterators(line):
    agrees(line, v=np.int64([3, 10, 2]))


@pytest.mark.parametrize(
    "line",
    lines("""
xp.load("absent.npy")
xp.loadtxt("absent.txt")
xp.loadtxt(["1 2", "3"])
xp.loadtxt(["one"])
xp.frombuffer(b"123", "i2")
xp.fromiter([1], int, 2)
xp.savetxt("t", xp.zeros((1, 1, 1)))
"""),
)
def test_bad_input(line):
    both_raise(line)


def test_raw_bytes_with_no_dtype_are_doubles_and_warn_under_float32():
    np.float64([0.1]).tofile("raw")
    for read in (lambda: nm.fromfile("raw"), lambda: nm.frombuffer(np.float64(0.1).tobytes())):
        with pytest.warns(RuntimeWarning, match="as float64.*pass the dtype") as caught:
            assert read().tolist() == [0.1]
        assert caught[0].filename == __file__


def test_a_writable_buffer_is_shared_where_the_device_can(device):
    raw = bytearray(4)
    a = nm.frombuffer(raw, nm.uint8)
    a[1] = 7
    assert a.tolist() == [0, 7, 0, 0] and raw[1] == 7 * device._traits.wraps_host_memory


def test_what_no_device_holds_stays_on_the_host():
    rows = ["vega,0.03", "deneb,"]
    table = nm.genfromtxt(rows, None, delimiter=",", names="star,magnitude")
    assert type(table) is np.ndarray and table["star"].tolist() == ["vega", "deneb"]
    assert nm.genfromtxt(rows, delimiter=",", usecols=1, usemask=True).tolist() == [0.03, None]
    star, size = nm.loadtxt(io.StringIO("vega 2\n" * 2), "U4,i4", unpack=True)
    assert (type(star), type(size)) == (np.ndarray, nm.Array)


def test_print_options_govern_arrays():
    a = nm.asarray([1.23456])
    with nm.printoptions(precision=2):
        assert str(a) == nm.array_str(a) == "[1.23]" and nm.get_printoptions()["precision"] == 2
    assert nm.array_repr(a) == "array([1.23456], dtype=float32)"
