"""Pictures as the bytes of a file, or as text for a web page."""

import base64

import cv2

from activebasis.arrays import Array

JPEG_QUALITY = 75
"""Keeps edges clear under zoom, at about a tenth of the bytes of a PNG photograph."""


def png_bytes(rgb: Array) -> bytes:
    """Return a (rows, columns, 3) uint8 picture as a PNG file."""
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def jpeg_bytes(rgb: Array) -> bytes:
    """Return a (rows, columns, 3) uint8 picture as a JPEG file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def data_url(media_type: str, content: bytes | str) -> str:
    """Return a `data:` URL that holds a file, for the `src` of an `<img>` or a script."""
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"


def png_url(rgb: Array) -> str:
    """Return a picture as a `data:` URL."""
    return data_url("image/png", png_bytes(rgb))
