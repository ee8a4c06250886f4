#!/bin/sh
# Written by offcc. In a device link for clang, older CMakes name images in a way that CUDA 13 has dropped.
for word; do
    shift
    case $word in
        -im=profile=sm_*) word=--image3=kind=elf,sm=${word#-im=profile=sm_} ;;
    esac
    set -- "$@" "$word"
done
exec @FATBINARY@ "$@"
