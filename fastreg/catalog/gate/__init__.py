"""The catalog as the subject of `fastreg check`."""
