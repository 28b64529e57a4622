# shellcheck shell=bash
# Makes cluster.sh build with AddressSanitizer and UBSan, which stop at their first finding.

# Needs a SCRATCH folder.
use_sanitizers() {
    local sanitize=('-fsanitize=address,undefined' -fno-sanitize-recover=all -shared-libasan)

    "$ROOT/test/need-packages" clang llvm libclang-rt-dev
    export CC=clang
    # Warnings are gcc's job: clang objects to headers and flags that were configured for that.
    export COPT="-O1 -w ${sanitize[*]}"
    export TEST_SOURCES=test/red_zones.c
    export SHLIB_LINK=-Wl,--wrap=palloc,--wrap=palloc0
    SHLIB_LINK+=,--wrap=MemoryContextAlloc,--wrap=MemoryContextAllocZero

    # The server is not built for ASan, so its runtime is preloaded. An empty library starts that
    # before all others: started by a malloc() inside gettext, it would deadlock.
    clang -shared "${sanitize[@]}" -Wl,-z,initfirst -x c /dev/null -o "$SCRATCH/asan_first.so"
    chmod a+r "$SCRATCH/asan_first.so"
    SERVER_PRELOAD=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")
    export SERVER_PRELOAD+=" $SCRATCH/asan_first.so"

    # A backend frees nothing when it exits, and finds its stack's depth by the address of a local.
    export ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=64
    export UBSAN_OPTIONS=print_stacktrace=1
}
