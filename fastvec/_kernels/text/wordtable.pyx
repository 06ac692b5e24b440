"""A hash table from words to ids, which one thread fills while others read.

Ids count up in order of insertion, and slots are probed linearly. A reader notes the table's size and
arrays while it holds the GIL, and takes any slot with a later id as free. All it compares was therefore
written before it began, and so was every slot on the way to it. It may load a slot that is being
written, but the aligned 32-bit number there, old or new, tells it to disregard the rest.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

import numpy as np


cdef extern from "wordkeys.h" nogil:
    ctypedef struct Key "wk_key":
        uint64_t head
        uint32_t tail
        uint32_t number

    const uint32_t LONG "WK_LONG"
    Key make_key "wk_make_key"(const uint8_t* word, int64_t length, const uint8_t* limit)
    uint64_t hash_key "wk_hash"(Key key)
    uint64_t mix "splitmix"(uint64_t x)
    void classify "wk_classify"(const uint8_t* text, int packed, uint64_t* gaps, uint64_t* line_ends)
    int lowest_bit "wk_lowest_bit"(uint64_t bits)
    int list_bits "wk_list_bits"(uint64_t bits, int64_t base, int64_t* places)
    void prefetch "wk_prefetch"(const void* address)


cdef enum:
    BATCH = 256  # Words whose slots are prefetched before the first is probed.

cdef uint32_t MISSING = 0xFFFFFFFFu


cdef struct View:
    Key* slots
    uint64_t mask
    int shift
    uint32_t size
    int64_t* offsets
    uint8_t* text


cdef struct Spans:  # Word i is text[starts[i]:ends[i]].
    const uint8_t* text
    const uint8_t* limit
    const int64_t* starts
    const int64_t* ends


cdef Spans spans_of(const uint8_t[::1] text, const int64_t[::1] starts, const int64_t[::1] ends) noexcept:
    return Spans(&text[0], &text[0] + text.shape[0], &starts[0], &ends[0])


cdef inline void make_keys(View view, Spans words, Py_ssize_t first, int count, Key* keys) noexcept nogil:
    """Each key's `number` is the slot at which its search begins."""
    cdef Py_ssize_t i
    cdef Key key
    for i in range(first, first + count):
        key = make_key(words.text + words.starts[i], words.ends[i] - words.starts[i], words.limit)
        key.number = <uint32_t>(hash_key(key) >> view.shift)
        prefetch(view.slots + key.number)
        keys[i - first] = key


cdef inline uint32_t probe(View view, Key* key, Spans words, Py_ssize_t i) noexcept nogil:
    """The id of word i, or MISSING with `key.number` at the free slot where it belongs."""
    cdef Key* slot
    cdef uint32_t word_id
    cdef int64_t length
    while True:
        slot = view.slots + key.number
        word_id = slot.number - 1u
        if word_id >= view.size:
            return MISSING
        if slot.head == key.head and slot.tail == key.tail:
            if key.tail != LONG:
                return word_id
            length = words.ends[i] - words.starts[i]
            if view.offsets[word_id + 1] - view.offsets[word_id] == length and not memcmp(
                view.text + view.offsets[word_id], words.text + words.starts[i], length
            ):
                return word_id
        key.number = (key.number + 1) & view.mask


cdef int find_batch(View view, Spans words, int count, uint32_t* ids, int* missing) noexcept nogil:
    """Look up at most BATCH words. Lists the indices of the missing ones, and returns their number."""
    cdef Key keys[BATCH]
    cdef int i, k, unsettled = 0, missed = 0
    cdef uint32_t word_id
    cdef Key* slot
    make_keys(view, words, 0, count, keys)
    for i in range(count):  # Most words are short and in their first slot: settle them without a branch.
        slot = view.slots + keys[i].number
        word_id = slot.number - 1u
        k = (word_id >= view.size) | (slot.head != keys[i].head) | (slot.tail != keys[i].tail) | (slot.tail == LONG)
        ids[i] = word_id
        missing[unsettled] = i
        unsettled += k
    for k in range(unsettled):
        i = missing[k]
        ids[i] = probe(view, keys + i, words, i)
        missing[missed] = i
        missed += ids[i] == MISSING
    return missed


cdef uint32_t insert_all(View view, Spans words, Py_ssize_t total, uint32_t* ids) noexcept nogil:
    """Returns the new size."""
    cdef Key keys[BATCH]
    cdef Py_ssize_t i, first = 0
    cdef int64_t length
    cdef int count
    cdef Key* key
    while first < total:
        count = min(total - first, <Py_ssize_t>BATCH)
        make_keys(view, words, first, count, keys)
        for i in range(first, first + count):
            key = keys + (i - first)
            ids[i] = probe(view, key, words, i)
            if ids[i] == MISSING:
                ids[i] = view.size
                length = words.ends[i] - words.starts[i]
                memcpy(view.text + view.offsets[view.size], words.text + words.starts[i], length)
                view.offsets[view.size + 1] = view.offsets[view.size] + length
                view.size += 1
                view.slots[key.number] = Key(key.head, key.tail, view.size)
        first += count
    return view.size


cdef class WordTable:
    """Gives each distinct word an id, and keeps a count for it. Words come as spans of a text."""

    cdef readonly Py_ssize_t size
    cdef uint64_t[::1] slots  # Two for each key.
    cdef int64_t[::1] offsets, counts
    cdef uint8_t[::1] text
    cdef int bits

    def __init__(self):
        self.bits = 4
        self.slots = np.zeros(2 << self.bits, np.uint64)
        self.offsets, self.counts = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self.text = np.zeros(1, np.uint8)

    @property
    def text_bytes(self):
        return self.offsets[self.size]

    def columns(self):
        """Views of the words' text, offsets and counts."""
        return (
            np.asarray(self.text)[:self.text_bytes],
            np.asarray(self.offsets)[:self.size + 1],
            np.asarray(self.counts)[:self.size],
        )

    def clear(self):
        """Forget all words but keep the memory. No other thread may be reading."""
        memset(&self.slots[0], 0, self.slots.nbytes)
        memset(&self.counts[0], 0, self.size * sizeof(int64_t))
        self.size = 0

    cdef View view(self) noexcept:
        cdef uint64_t mask = (1ULL << self.bits) - 1
        return View(<Key*>&self.slots[0], mask, 64 - self.bits, self.size, &self.offsets[0], &self.text[0])

    cdef reserve(self, Py_ssize_t words, int64_t text_bytes):
        """Make room for so many more. Arrays are replaced, never resized, since readers may hold them."""
        cdef int bits = self.bits
        cdef uint64_t i, place, mask
        cdef uint64_t[::1] slots
        cdef View old
        cdef Key* new
        words += self.size
        text_bytes += self.offsets[self.size]
        if words >= 1ULL << 31:
            raise MemoryError("a table holds at most 2,147,483,647 words")
        if words >= self.offsets.shape[0]:
            self.offsets = enlarged(self.offsets[:self.size + 1], 2 * words)
            self.counts = enlarged(self.counts[:self.size], 2 * words)
        if text_bytes > self.text.shape[0]:
            self.text = enlarged(self.text[:self.offsets[self.size]], 2 * text_bytes)
        while 8 * words > 5LL << bits:
            bits += 1
        if bits == self.bits:
            return
        slots = np.zeros(2LL << bits, np.uint64)
        old, new, mask = self.view(), <Key*>&slots[0], (1ULL << bits) - 1
        with nogil:
            for i in range(old.mask + 1):
                if old.slots[i].number:
                    place = hash_key(old.slots[i]) >> (64 - bits)
                    while new[place].number:
                        place = (place + 1) & mask
                    new[place] = old.slots[i]
        self.bits, self.slots = bits, slots

    def insert(self, const uint8_t[::1] text, const int64_t[::1] starts, const int64_t[::1] ends):
        """The words' ids, new ones included."""
        cdef Py_ssize_t i, total = starts.shape[0]
        cdef int64_t text_bytes = 0
        cdef Spans words = spans_of(text, starts, ends)
        cdef uint32_t[::1] ids = np.empty(total, np.uint32)
        for i in range(total):
            text_bytes += ends[i] - starts[i]
        self.reserve(total, text_bytes)
        cdef View view = self.view()
        with nogil:
            view.size = insert_all(view, words, total, &ids[0])
        self.size = view.size
        return ids.base

    def find(self, const uint8_t[::1] text, const int64_t[::1] starts, const int64_t[::1] ends):
        """The words' ids, with 0xFFFFFFFF for those not in the table. Not for use during `insert`."""
        cdef Spans words = spans_of(text, starts, ends)
        cdef uint32_t[::1] ids = np.empty(starts.shape[0], np.uint32)
        cdef View view = self.view()
        cdef Py_ssize_t first = 0
        cdef int missing[BATCH]
        with nogil:
            while first < ids.shape[0]:
                words.starts, words.ends = &starts[first], &ends[first]
                find_batch(view, words, min(ids.shape[0] - first, <Py_ssize_t>BATCH), &ids[first], missing)
                first += BATCH
        return ids.base

    def scan(self, const uint8_t[::1] block, bint packed):
        """Split a block that ends in a separator, and look its tokens up.

        A line end is the empty word, which must be in the table.
        Returns the ids, 0xFFFFFFFF for each token not in the table, and three rows for those: their places
        among the ids, starts and ends.
        """
        cdef Py_ssize_t i, base = 0, size = block.shape[0], found = 0, missed = 0, opened = 0, closed = 0
        cdef uint32_t[::1] ids = np.empty(size, np.uint32)
        cdef int64_t[:, ::1] misses = np.empty((3, size // 2 + 1), np.int64)
        cdef int64_t starts[BATCH + 1]
        cdef int64_t ends[BATCH + 1]
        cdef int count
        cdef int missing[BATCH]
        cdef uint8_t padded[64]
        cdef uint64_t gaps, line_ends, after_word, bits, in_word = 0
        cdef Spans words = Spans(&block[0], &block[0] + size, &starts[0], &ends[0])
        # These keep the arrays alive. Nothing from here to the view can let another thread run.
        cdef uint64_t[::1] _slots = self.slots
        cdef int64_t[::1] _offsets = self.offsets
        cdef uint8_t[::1] _text = self.text
        cdef View view = self.view()
        with nogil:
            while base < size:
                if base + 64 <= size:
                    classify(&block[base], packed, &gaps, &line_ends)
                else:
                    memset(padded, 0xFF if packed else 32, 64)
                    memcpy(padded, &block[base], size - base)
                    classify(padded, packed, &gaps, &line_ends)
                after_word = ~gaps << 1 | in_word
                in_word = ~gaps >> 63
                opened += list_bits(~gaps & ~after_word | line_ends, base, starts + opened)
                bits = gaps & after_word | line_ends
                if not line_ends:
                    closed += list_bits(bits, base, ends + closed)
                    bits = 0
                while bits:
                    i = lowest_bit(bits)
                    ends[closed] = base + i
                    closed += 1
                    if (line_ends & after_word) >> i & 1:  # A line end that also ends a word.
                        ends[closed] = base + i
                        closed += 1
                    bits &= bits - 1
                base += 64
                if opened >= BATCH - 64 or base >= size:
                    count = find_batch(view, words, closed, &ids[found], missing)
                    for i in missing[:count]:
                        misses[0, missed], misses[1, missed], misses[2, missed] = found + i, starts[i], ends[i]
                        missed += 1
                    found += closed
                    starts[0] = starts[closed]
                    opened, closed = opened - closed, 0
        return ids.base[:found], np.array(misses.base[:, :missed])


cdef enlarged(values, Py_ssize_t size):
    old = np.asarray(values)
    new = np.zeros(size, old.dtype)
    new[:len(old)] = old
    return new


def hash_words(const uint8_t[::1] text, const int64_t[::1] offsets, uint64_t seed):
    """A 64-bit hash of each word, independent for different seeds."""
    cdef uint64_t[::1] hashes = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef Py_ssize_t i
    cdef Key key
    seed = mix(seed + 1)
    with nogil:
        for i in range(hashes.shape[0]):
            key = make_key(&text[offsets[i]], offsets[i + 1] - offsets[i], &text[0] + text.shape[0])
            hashes[i] = mix(mix(key.head + seed) + key.tail)
    return hashes.base
