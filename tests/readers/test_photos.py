import io
import struct

import pytest
from PIL import Image, ImageColor

from app.readers import MAX_FILE_BYTES
from tests.readers import samples


def opened(data):
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def is_near(pixel, colour):
    return all(abs(got - wanted) < 20 for got, wanted in zip(pixel, ImageColor.getrgb(colour), strict=True))


def red_corners(picture):
    right, bottom = picture.width - 10, picture.height - 10
    corners = {"NW": (10, 10), "NE": (right, 10), "SW": (10, bottom), "SE": (right, bottom)}
    return [name for name, point in corners.items() if is_near(picture.getpixel(point), "red")]


@pytest.mark.parametrize(
    ("size", "expected"), [((4000, 3000), (1600, 1200)), ((640, 480), (640, 480)), ((1, 1), (1, 1))]
)
def test_a_photo_is_scaled_down_and_never_up(read, size, expected):
    assert opened(read.photo(samples.photo_with_gps(size))).size == expected


@pytest.mark.parametrize(
    ("orientation", "corner"), list(enumerate(["NW", "NE", "SE", "SW", "NW", "NE", "SE", "SW"], 1))
)
def test_a_photo_is_turned_upright(read, orientation, corner):
    picture = opened(read.photo(samples.photo_with_gps(orientation=orientation)))
    assert picture.size == ((1600, 1200) if orientation < 5 else (1200, 1600))
    assert red_corners(picture) == [corner]


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "AVIF"])
def test_other_formats_are_turned_exactly_once(read, kind):
    original = opened(samples.photo_with_gps((200, 100), orientation=6))
    picture = opened(read.photo(samples.saved(original, kind, exif=original.getexif(), icc_profile=None)))
    assert (picture.size, red_corners(picture), dict(picture.getexif())) == ((100, 200), ["NE"], {})


@pytest.mark.parametrize("size", [(2000, 1500), (200, 150)])
def test_no_location_or_other_metadata_is_left(read, size):
    original = samples.photo_with_gps(size) + b"SecretMotionClip"
    assert opened(original).getexif().get_ifd(0x8825)
    shrunk = read.photo(original)
    assert b"Secret" not in shrunk
    assert [name for name, _ in opened(shrunk).applist] == ["APP0"]  # the bare JFIF header


def test_a_wrongly_typed_exif_field_does_not_cost_the_photo(read):
    make_as_text, resolution_as_text = struct.pack(">HH", 0x10F, 2), struct.pack(">HH", 0x11A, 2)
    original = samples.photo_with_gps((200, 100), orientation=6)
    assert make_as_text in original
    picture = opened(read.photo(original.replace(make_as_text, resolution_as_text, 1)))
    assert (picture.size, red_corners(picture)) == ((100, 200), ["NE"])


def test_exif_that_cannot_be_parsed_does_not_cost_the_photo(read):
    original = samples.saved(Image.new("RGB", (60, 40), "red"), "PNG", exif=b"Exif\0\0not TIFF at all")
    assert is_near(opened(read.photo(original)).getpixel((5, 5)), "red")


@pytest.mark.parametrize(
    ("mode", "fill", "kind", "options", "shown"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", {}, "white"),
        ("RGBA", (0, 0, 0, 128), "PNG", {}, "gray"),
        ("LA", (0, 0), "PNG", {}, "white"),
        ("P", 0, "GIF", {"transparency": 0}, "white"),
        ("CMYK", (0, 255, 255, 0), "JPEG", {}, "red"),
        ("I;16", 32768, "PNG", {}, "gray"),
        ("1", 0, "TIFF", {}, "black"),
        ("RGB", "red", "BMP", {}, "red"),
    ],
)
def test_colours_come_out_as_they_look_on_white(read, mode, fill, kind, options, shown):
    picture = opened(read.photo(samples.saved(Image.new(mode, (1800, 900), fill), kind, **options)))
    assert is_near(picture.getpixel((50, 50)), shown)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_gives_its_first_frame(read, kind):
    first, second = (Image.new("RGB", (64, 64), colour) for colour in ("red", "blue"))
    animation = samples.saved(first, kind, save_all=True, append_images=[second])
    assert is_near(opened(read.photo(animation)).getpixel((9, 9)), "red")


def test_a_very_long_screenshot_is_folded_and_keeps_both_ends(read):
    strip = Image.new("RGB", (1080, 20_000), "white")
    strip.paste("red", (0, 0, 1080, 60))
    strip.paste("blue", (0, 19_940, 1080, 20_000))
    sheet = opened(read.photo(samples.saved(strip, "PNG", compress_level=1)))
    assert sheet.width >= 4 * 720
    assert sheet.height < 1.5 * sheet.width
    assert is_near(sheet.getpixel((10, 10)), "red")
    assert is_near(sheet.getpixel((sheet.width - 10, sheet.height - 20)), "blue")


def test_a_photo_sent_as_a_file_is_a_picture(read):
    document = read.file(samples.photo_with_gps(), "IMG_1.JPG")
    assert (document.text, [opened(each).size for each in document.pictures]) == ("", [(1600, 1200)])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (bytes, "empty"),
        (lambda: bytes(MAX_FILE_BYTES + 1), "too_large"),
        (samples.picture_bomb, "too_large"),
        (lambda: samples.photo_with_gps()[:5000], "damaged"),
        (samples.scanned_pdf, "unsupported"),
    ],
)
def test_what_is_not_a_usable_photo_is_refused_with_its_cause(read, cause_of, make, cause):
    assert cause_of(read.photo, make()) == cause
