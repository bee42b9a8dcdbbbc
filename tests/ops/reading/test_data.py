"""Reading a user's own tensors."""

import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import stridelens
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.layers import own_data
from stridelens.ops.layers.problem import Problem
from stridelens.ops.reading.data.cells import TextRow
from stridelens.ops.reading.data.files import Data, read_bytes, read_text
from stridelens.ops.reading.data.toml import read_toml

TABLE = [[1.5, -2, 3], [4, 5.25, 6]]
PLAIN = "1.5,-2,3\n4,5.25,6\n"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        *(
            (PLAIN.encode(name), "")
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        (PLAIN.replace("\n", "\r\n").encode(), ""),
        (PLAIN.replace("\n", "\r").encode(), ""),
        (b"1.5\t-2\t3\t\n4\t5.25\t6\t\n", "empty columns"),
        (b" 1.5  -2  3\n 4  5.25  6", ""),
        (b'"1.5", "-2", "3"\n"4", "5.25", "6"', ""),
        (b"1,5;-2;3\n4;5,25;6\n", "decimal marks"),
        (b'"1,5",-2,3\n4,"5,25",6\n', "decimal marks"),
        (b"sep=;\n1,5;-2;3\n4;5,25;6\n", "comment line"),
        (b"a,b,c\n" + PLAIN.encode(), "line 1 as a title or header"),
        (b"Run 7, gr\xf6\xdfe\n\na,b,c\n" + PLAIN.encode(), "lines 1 and 3"),
        (b",0,1,2\n0,1.5,-2,3\n1,4,5.25,6\n", "first column as an index"),
        (b",a,b,c\n7,1.5,-2,3\n9,4,5.25,6\n", "first column as an index"),
        (b"0,1,2\n1.5,-2.0,3.0\n4.0,5.25,6.0\n", "header"),
        (b"     0     1  2\n0  1.5 -2.00  3\n1  4.0  5.25  6", "index"),
        (b"shape: [2, 3]\n" + PLAIN.encode(), "title"),
        (b"Tensor(shape=[2, 3], value=\n[[1.5, -2, 3],\n [4, 5.25, 6]])", ""),
        (b"top,1.5,-2,3\nbottom,4,5.25,6", "index"),
        (b"\n1.5,-2,3\n,,\n4,5.25,6\n\n", "2 empty rows"),
        (b"[[ 1.5  -2.    3.  ]\n [ 4.    5.25  6.  ]]", ""),
        (
            b">>> x\ntensor([[ 1.5000, -2.0000,  3.0000],\n        [ 4.0000,  5.2500, "
            b" 6.0000]], device='cuda:0')",
            "",
        ),
        ("x = np.array([[1.5, −2, 3e0], [4, 5.25, 6]])".encode(), ""),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, note):
    data = read_bytes(content)
    assert data.array.tolist() == TABLE
    assert note in " ".join(data.notes)


GRID = [[5, 2, 7], [4, 9, 6]]


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        ("120 200 255;\n140 180 100;", [[120, 200, 255], [140, 180, 100]], ""),
        ("120 200 255; 140 180 100", [[120, 200, 255], [140, 180, 100]], "end of a row"),
        ("[1] 5 2 7 4 9 6", [5, 2, 7, 4, 9, 6], ""),
        ("A = [5 2 7\n4 9 6]", GRID, "each line in the bracket as a row"),
        ("A = [5 2 ...\n 7; 4 9 6] % two rows", GRID, ""),
        ("[5 2 7; 4 9 6]", GRID, ""),
        ("[5, 2, 7,\n 4, 9, 6]", [5, 2, 7, 4, 9, 6], "If it is 2 rows"),
        ("A =\n\n   1.0e+03 *\n\n    1.2345    0.0020", [[1234.5, 2]], "Multiplied"),
        ("A =\n  1 2 3\n  2 5 6", [[1, 2, 3], [2, 5, 6]], ""),
        ("A =\n\n  2×3 uint8 matrix\n\n  5 2 7\n  4 9 6", GRID, ""),
        ("A(:,:,1) =\n 5 2 7\nA(:,:,2) =\n 4 9 6", [GRID[:1], GRID[1:]], "2 pages"),
        ("     a b c\n[1,] 5 2 7\n[2,] 4 9 6", GRID, ""),
        ("  [,1] [,2] [,3]\nx    5    2    7\ny    4    9    6", GRID, ""),
        (", , 1\n\n     [,1]\n[1,]    5\n\n, , 2\n\n     [,1]\n[1,]    4", [[[5]], [[4]]], ""),
        ("day\n2024-01-01    5\n2024-01-02    2\nFreq: D, dtype: int64", [5, 2], "index"),
        ("    a  b  c\nid         \n7   5  2  7\n3   4  9  6", GRID, "index"),
        ("day,a\n2024-01-01,5\n2024-01-02,2", [[5], [2]], "index"),
        ("[np.float64(1.5), np.True_, -np.inf, float('inf')]", [1.5, 1, -np.inf, np.inf], ""),
        ('[["5", "2", "7"], ["4", "9", "6"]]', GRID, ""),
        ("{{5, 2, 7}, {4, 9, 6}}", GRID, ""),
        ("uint8_t a[] = {0x1F, 2u, /* 9, */ 1.5f};", [31, 2, 1.5], ""),
        ("True,False\nFALSE,true", [[1, 0], [0, 1]], ""),
        ("Wert\n1,5\n2,25\n3,75", [[1.5], [2.25], [3.75]], "If it is two"),
        ("1,5\n2,25\n3,75", [[1, 5], [2, 25], [3, 75]], "If it is one"),
        ("1,05\n2,5", [[1.05], [2.5]], "If it is two"),
        ("1.234;987\n12.500;640", [[1.234, 987], [12.5, 640]], "thousands separator"),
        ("1.234\t987\n12.500\t640", [[1.234, 987], [12.5, 640]], "thousands separator"),
        ("1 234;5,5\n2;3", [[1234, 5.5], [2, 3]], "“1 234” on line 1 as one number"),
        ("1 050\n2 300", [[1, 50], [2, 300]], "If it is one"),
        ("1/4,0,1\n1/2,0,1", [[0.25, 0, 1], [0.5, 0, 1]], "fraction"),
        ("matrix([[5, 2, 7],\n        [4, 9, 6]])", GRID, ""),
        ("row 0: 5 2 7\nrow 1: 4 9 6", GRID, "label"),
        ("5 2 7,\n4 9 6,", GRID, ""),
        ("5,2,7;4,9,6", GRID, "end of a row"),
        ("5,2;4,9", [[5.2, 4.9]], "If semicolons separate rows"),
        ("Value\n1,234.5\n2,345.5", [[1234.5], [2345.5]], "If it is two"),
        ("Title\n\n1,5\n2,25", [[1, 5], [2, 25]], "If it is one"),
        ("tensor([9007199254740993])", [2**53], "Rounded 9007199254740993"),
        ("1.5D+01 2", [[15, 2]], ""),
    ],
)
def test_each_program_and_locale_is_read_and_a_doubt_is_named(text, values, note):
    data = read_text(text)
    assert data.array.tolist() == values
    assert note in " ".join(data.notes)


def test_a_table_that_starts_with_a_euro_sign_is_no_pickle():
    assert read_bytes("€;$\n1;2".encode("cp1252")).array.tolist() == [[1, 2]]


def test_empty_columns_are_cut_off_in_one_step(monkeypatch):
    cuts, cut = [], TextRow.without_first
    monkeypatch.setattr(TextRow, "without_first", lambda *given: cuts.append(1) or cut(*given))
    assert read_text(("," * 20_000 + "5,6\n") * 10).array.tolist() == [[5, 6]] * 10
    assert len(cuts) == 10


def test_a_first_row_that_could_be_a_header_is_kept_and_pointed_out():
    data = read_text("0,1,2\n3,4,5")
    assert data.array.shape == (2, 3)
    assert "read as data" in data.notes[0]


def _image(mode, size, kind="PNG"):
    stream = io.BytesIO()
    Image.new(mode, size, 1).save(stream, kind)
    return stream.getvalue()


def _npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def _npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def _npy_claiming(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1,2,3\n4,5\n7,8,9", "Line 2 has 2 values"),
        (b"1,2,3\n4", "Line 2 has 1 value"),
        (b"1,2,3\n4,,6", "Line 2, column 2 is empty"),
        (b",2,3\n4,5,6", "Line 1, column 1 is empty"),
        (b"1,2,3\n4,five,6", "Line 2, column 2 holds “five”"),
        (b"1\t1,234\n2\t5,678", "decimal comma or a thousands"),
        (b"0 1 ... 9\n0 1 ... 9", "Line 1 was shortened"),
        (b"[[1, 2],\n [3, ..., 4]]", "Line 2 was shortened"),
        (b"[[1, 2],\n [3]]", "line 2 holds 1 item"),
        (b"[[1, 2], 3]", "mixes numbers and brackets"),
        (b"[[1, 2],\n [3, 4", "still open"),
        (b"[1, 2]\n[3, 4]", "second tensor"),
        (b"", "no numbers"),
        ("10²,3".encode(), "holds “10²”"),
        ("[1½, 2]".encode(), "holds “1½”"),
        (b"1e999,2", "too large for any dtype"),
        (b"5%,1,2\n6%,3,4", "Line 1, column 1 holds “5%”"),
        (b"1+2j,3+4j\n5,6", "Line 1, column 1 holds “1+2j”"),
        (b"[[null, 2]]", "Line 1 holds “null”"),
        (b"[1,,2]", "comma with no number"),
        (b"[1 2 3\n4 5]", "Line 2 has 2 values"),
        (b"[1 2] 3 4", "More numbers follow"),
        (b"1 2\n[3 4]", "before the first bracket"),
        (b"[1] 5 2\n[7] 3", "Line 2 starts at value 7"),
        (b"[1] 5 NA", "holds “NA”"),
        (b"np.array([[1, 2], [2, 4]]) / 16", "“/ 16”"),
        (b"np.array([1, 2, 3, 4]).reshape(2, 2)", "reshape"),
        (b"k = 1/9 * [1 1; 1 1]", "not worked out"),
        (b"-[1 2]", "not worked out"),
        (b"[1 2; 3 4]'", "not worked out"),
        (b"int a[2][2] = {1, 2};", "declared [2][2]"),
        (b"0    1\n    ..\n99   2\nLength: 100, dtype: int64", "Line 2 was shortened"),
        (np.arange(9, dtype="<i2").tobytes() + b"\1", "neither text nor"),
        (_npz(x=np.ones(2), w=np.ones(2)), "2 arrays, “x, w”"),
        (_npz(x=np.ones(2))[:-9], "damaged"),
        (_npz(x=np.zeros(33 * 2**20, np.uint8)), "limit on bytes"),
        (_image("F", (2, 2), "TIFF"), "32-bit"),
        (b"a,b,c\n1,2,\n3,4,", "column “c” is empty"),
        (b"1,2\n#REF!,4\n5,6", "Line 2, column 1 holds “#REF!”"),
        (b"\x80\x04K\x01.", "pickle"),
        (_npy(np.array([{}], object)), "pickled objects"),
        (_npy(np.ones(9))[:-8], "ends before"),
        (_npy_claiming((10**6, 10**6)), "limit on cells in a .npy"),
        (_image("1", (5000, 5000)), "limit on pixels"),
        (_image("RGB", (9, 9))[:50], "damaged"),
        (b"1," * 2**21, "limit on bytes in a text table"),
        (bytes(33 * 2**20), "limit on bytes in a file"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_fault_is_named_with_its_place(content, words):
    with pytest.raises(stridelens.Error) as error:
        read_bytes(content)
    assert words in str(error.value)


@pytest.mark.parametrize(
    "array", [np.arange(6).reshape(2, 3), np.asfortranarray(TABLE), np.array(TABLE, ">f4")]
)
def test_npy_and_npz_keep_values_and_dtype(array):
    for data in (read_bytes(_npy(array)), read_bytes(_npz(x=array))):
        assert (data.array.tolist(), data.dtype) == (array.tolist(), array.dtype.name)


PIXELS = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14


def _saved(pixels, kind, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "WEBP", "GIF"])
def test_each_kind_of_image_gives_its_pixels(kind):
    assert read_bytes(_saved(PIXELS, kind, lossless=True)).array.tolist() == PIXELS.tolist()


def _deep_colour_png(pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", pixels.shape[1], len(pixels), 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    )


def test_every_16_bit_image_runs_to_255_and_says_so():
    grey = np.array([[0, 32896, 65535]], np.uint16)
    for content in (
        _saved(grey, "PNG"),
        _saved(grey, "TIFF"),
        _deep_colour_png(np.dstack([grey] * 3)),
    ):
        data = read_bytes(content)
        assert data.array[..., 0].tolist() == [[0, 128, 255]]
        assert "from 0 to 255" in data.notes[0]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_as_pillow_turns_it(orientation, kind):
    exif = Image.Exif()
    exif[0x112] = orientation
    content = _saved(PIXELS, kind, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert read_bytes(content).array.tolist() == np.asarray(expected).tolist()


def test_a_photograph_with_a_tag_of_the_wrong_type_is_still_turned():
    tags = struct.pack("<HHII", 0x112, 3, 1, 6) + struct.pack("<HHI4s", 0x11A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    assert read_bytes(_saved(PIXELS, "JPEG", exif=exif)).array.shape == (3, 2, 3)


@pytest.mark.parametrize("text", ["1e39,1", "1e-60,1", "120200255,1"])
def test_what_float32_cannot_hold_is_read_as_float64(text):
    problem, data = own_data.adopt(Problem("nn.MaxPool1d(1)"), read_text(text))
    assert problem.dtype == "float64" and "float32 cannot hold" in data.notes[-1]
    assert own_data.adopt(Problem("nn.MaxPool1d(1)"), read_text("0.1,nan,inf"))[0].dtype == ""


def test_a_chosen_dtype_does_not_make_a_number_infinite():
    with pytest.raises(stridelens.Error, match="200000 does not fit in float16"):
        own_data.adopt(Problem("nn.MaxPool1d(1)", dtype="float16"), read_text("200000,1"))


def test_a_photographs_pooled_output_can_be_downloaded():
    photograph = read_bytes(_image("RGB", (1920, 1080)))
    problem, data = own_data.adopt(Problem("nn.MaxPool2d(2)"), photograph)
    tensors = Tensors(problem.layer().plan, own_input=data.array)
    assert own_data.whole_output(tensors).shape == (1, 3, 540, 960)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('title = "池化"'.encode("gbk"), "Line 1 is not Unicode text. Save it as UTF-8"),
        ('\ntitle = "畳み込み"'.encode("shift_jis"), "Line 2 is not Unicode text"),
        (b"width = " + b"9" * 5000, "more than 64 bits"),
        (b"[a]\nb = [0x" + b"f" * 5000 + b"]", "more than 64 bits"),
        (rb'output = "a\u0000.svg"', "NUL"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_a_toml_file_that_cannot_be_trusted_is_rejected(content, words, tmp_path):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(stridelens.Error, match=words):
        read_toml(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("call", "given", "expected"),
    [
        ("nn.MaxPool2d(2)", (4, 6), "1, 1, 4, 6"),
        ("nn.MaxPool2d(2)", (3, 4, 6), "1, 3, 4, 6"),
        ("nn.MaxPool2d(2)", (2, 3, 4, 6), "2, 3, 4, 6"),
        ("nn.MaxPool1d(2)", (6, 1), "1, 1, 6"),
        ("nn.MaxPool1d(2)", (3, 6), "1, 3, 6"),
        ("F.pad(x, (1, 1), 'reflect')", (4, 6), "1, 4, 6"),
        ("layers.MaxPool2D()", (4, 6), "1, 4, 6, 1"),
        ("onnx.MaxPool(kernel_shape=[2, 2])", (4, 6), "1, 1, 4, 6"),
        ("F.pad(x, (1, 1, 1, 1), 'reflect')", (4, 6), "1, 1, 4, 6"),
        ("nn.Fold(4, 2)", (4, 9), "4, 9"),
    ],
)
def test_batch_and_channel_axes_are_added(call, given, expected):
    assert own_data.adopt(Problem(call), Data(np.zeros(given)))[0].shape == expected


@pytest.mark.parametrize(
    ("call", "content", "expected"),
    [
        ("nn.MaxPool2d(2)", _image("RGBA", (6, 4)), "1, 3, 4, 6"),
        ("nn.Conv2d(1, 1, 3)", _image("RGB", (6, 4), "JPEG"), "1, 1, 4, 6"),
        ("nn.Conv2d(3, 1, 3)", _image("L", (6, 4)), "1, 3, 4, 6"),
        ("layers.MaxPool2D()", _image("P", (6, 4)), "1, 4, 6, 3"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_an_image_takes_the_layers_layout_and_channels(call, content, expected):
    assert own_data.adopt(Problem(call), read_bytes(content))[0].shape == expected


def test_data_is_not_bent_to_another_shape():
    with pytest.raises(stridelens.Error, match="The data has the shape"):
        own_data.adopt(Problem("nn.MaxPool2d(2)", "1,1,6,4"), Data(np.zeros((4, 6))))


def test_data_is_not_bent_to_an_integer_dtype():
    with pytest.raises(stridelens.Error, match="does not fit in uint8"):
        own_data.adopt(Problem("nn.MaxPool2d(1)", dtype="uint8"), read_text("1,400"))


def test_downloads_read_back():
    array = np.array(TABLE, np.float32) / 3
    for content in (own_data.npy_bytes(array), own_data.csv_text(array).encode()):
        np.testing.assert_array_equal(read_bytes(content).array.astype(np.float32), array)


PIECES = (
    *"\n\n  12,;{}[]\\",
    *("A =\n", "[1] ", "[1,] ", " [,1]\n", "Column 2\n", "1.0e+03 *\n", "dtype: int8", "...", "x"),
    *(", , 1\n", "A(:,:,1) =\n", "[2] = ", "c(", ")", "1/0"),
)


@pytest.mark.long
@settings(max_examples=3000)
@given(
    st.text("0123,;.\t\n\n []-e\"'#an|").map(str.encode)
    | st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode())
    | st.text().map(str.encode)
    | st.builds(
        bytes.__add__,
        st.sampled_from([b"", b"\x93NUMPY\x01\x00", _image("L", (3, 3))[:30], b"\xff\xd8\xff"]),
        st.binary(),
    )
)
def test_arbitrary_bytes_give_an_array_or_an_error(content):
    with contextlib.suppress(stridelens.Error):
        assert read_bytes(content).array.size
