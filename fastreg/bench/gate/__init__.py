"""`fastreg check`: is one revision slower, less accurate or hungrier than another?"""
