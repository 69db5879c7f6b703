"""The local web page of `activebasis open`."""
