#!/usr/bin/env python3
import sys

sys.stdin.reconfigure(errors="surrogateescape")
sys.stdout.reconfigure(errors="surrogateescape")

for line in sys.stdin:
    for word in line.split():
        print(f"{word}\t1")
