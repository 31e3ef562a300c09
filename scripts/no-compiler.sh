#!/usr/bin/env bash
# Stands in for a C compiler and an archiver where nothing is linked: it makes the files that are asked for, empty.
for word in "$@"; do
  word=${word#-Fo}
  word=${word#-out:}
  case $word in *.o | *.a | *.lib) [ -e "$word" ] || : >"$word" ;; esac
done
