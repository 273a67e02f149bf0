"""Growable memory that needs no GIL. A zeroed Buffer is empty; a failed allocation is a MemoryError."""

from libc.stdlib cimport calloc, free, realloc


cdef extern from * nogil:
    """
    #include <stdlib.h>
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    /* Huge pages save most TLB misses and page faults: without them, counting n-grams takes 40% longer. */
    static inline void advise_huge_pages(void *start, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t offset = (size_t)start % 4096;
        if (size >= ((size_t)2 << 20)) madvise((char *)start - offset, size + offset, MADV_HUGEPAGE);
    #endif
    }
    /* Zeros for a hash table. Only fresh, aligned pages are sure to be huge: prediction gains 7%. */
    #if defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)
    #define LC_HUGE_PAGE ((size_t)2 << 20)
    static inline void *map_table(size_t size) {
        if (size < LC_HUGE_PAGE / 2) return calloc(size, 1);
        size = (size + LC_HUGE_PAGE - 1) & -LC_HUGE_PAGE;
        int flags = MAP_PRIVATE | MAP_ANONYMOUS;
        char *raw = mmap(NULL, size + LC_HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (raw == MAP_FAILED) return NULL;
        size_t skipped = -(size_t)raw % LC_HUGE_PAGE;
        if (skipped) munmap(raw, skipped);
        munmap(raw + skipped + size, LC_HUGE_PAGE - skipped);
        advise_huge_pages(raw + skipped, size);
        return raw + skipped;
    }
    static inline void free_table(void *start, size_t size) {
        if (size < LC_HUGE_PAGE / 2 || start == NULL) free(start);
        else munmap(start, (size + LC_HUGE_PAGE - 1) & -LC_HUGE_PAGE);
    }
    #else
    #define map_table(size) calloc(size, 1)
    #define free_table(start, size) free(start)
    #endif

    #ifndef LC_CHECKED
    #define LC_CHECKED 0
    #endif
    """
    const bint LC_CHECKED  # set by setup.py for the sanitized build
    void advise_huge_pages(void* start, size_t size) noexcept
    void* map_table(size_t size) noexcept
    void free_table(void* start, size_t size) noexcept


cdef enum:
    PADDING = 32  # every Buffer may be read or written this far past its reserved size
    LARGE = 8 << 20  # a buffer of this many bytes is grown to OWN_MAPPING
    OWN_MAPPING = 33 << 20  # glibc maps so large a block by itself, so it can grow without a copy


ctypedef struct Buffer:
    char* data
    size_t capacity


cdef inline int out_of_memory(size_t size) except -1 nogil:
    with gil:
        raise MemoryError(f"could not allocate {size:,} bytes")


cdef inline void* allocate_zeros(size_t size) except NULL nogil:
    cdef void* data = calloc(size + 1, 1)
    if data == NULL:
        out_of_memory(size)
    advise_huge_pages(data, size)
    return data


cdef inline void* allocate_table(size_t size) except NULL nogil:
    """Zeros that are read at random. Give them back with `free_table`."""
    cdef void* data = map_table(size)
    if data == NULL:
        out_of_memory(size)
    return data


cdef inline int grow(Buffer* buffer, size_t size) except -1 nogil:
    cdef size_t capacity = max(size, buffer.capacity + buffer.capacity // 2) + 64
    if capacity >= LARGE:
        capacity = max(capacity, <size_t>OWN_MAPPING)
    if LC_CHECKED and size < 1 << 16:
        capacity = size + 1  # spare room would hide an overrun, or a stale pointer, from the sanitizer
    cdef void* data = realloc(buffer.data, capacity + PADDING)
    if data == NULL:
        out_of_memory(capacity)
    advise_huge_pages(data, capacity)
    buffer.data = <char*>data
    buffer.capacity = capacity
    return 0


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Make room for `size` bytes, keeping the content, and return where they now start."""
    if size >= buffer.capacity:
        grow(buffer, size)
    return buffer.data


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer.data = NULL
    buffer.capacity = 0
