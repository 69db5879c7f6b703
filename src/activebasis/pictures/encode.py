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


def png_url(rgb: Array) -> str:
    """Return a picture as an address that holds it, for the `src` of an `<img>`."""
    return "data:image/png;base64," + base64.b64encode(png_bytes(rgb)).decode("ascii")


def jpeg_url(rgb: Array) -> str:
    """Return a photograph as an address that holds it."""
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(rgb)).decode("ascii")
