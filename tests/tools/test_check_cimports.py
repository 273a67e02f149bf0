from tools.check_cimports import violations


def test_only_cimports_from_later_folders_are_reported(tmp_path):
    files = {
        "tokenizer/shape.pxd": "from linear_core.support.csr cimport Csr\n"
        "from linear_core.hashing.lookups cimport BATCH\n",
        "simd/vector.pxd": 'cdef extern from "Python.h":\ncdef extern from "tokenizer/tables.h":\n',
        "unlisted/thing.pyx": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert list(violations(tmp_path)) == [
        f"{tmp_path / 'simd/vector.pxd'}:2: simd must not cimport tokenizer",
        f"{tmp_path / 'tokenizer/shape.pxd'}:2: tokenizer must not cimport hashing",
        f"{tmp_path / 'unlisted/thing.pyx'}: add unlisted to LAYERS",
    ]
