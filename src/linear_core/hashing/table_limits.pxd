"""The size limit of every table, which leaves the top bits of an id free for its user."""


cdef enum:
    ID_BITS = 29


cdef inline int check_room(Py_ssize_t count) except -1 nogil:
    if count >= 1 << ID_BITS:
        with gil:
            raise ValueError(
                f"more than {(1 << ID_BITS) - 1:,} distinct terms: use shorter n-grams or set hash_bits"
            )
    return 0
