"""The chlorc compiler: plain C in, a GA144 image out."""
