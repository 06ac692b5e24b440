"""Walks a piece of the corpus for skip-gram and CBOW; word2vec.h has the arithmetic."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastvec._kernels.isa cimport selected

from fastvec._kernels.training import word2vec_plan

cdef extern from "splitmix.h" nogil:
    uint64_t splitmix(uint64_t)

cdef extern from "word2vec.h" nogil:
    enum:
        GROUP_OUTPUTS
        GROUP_INPUTS
    ctypedef struct output_group:
        float* rows[GROUP_OUTPUTS]
        int count
        unsigned labels
    ctypedef struct loss_sum:
        pass
    ctypedef struct word2vec_kernels:
        void (*logistic)(float**, int, output_group*, output_group*, int, float, loss_sum*) noexcept nogil
        void (*softmax)(float**, int, float*, int, int, int, int, float, float*, loss_sum*) noexcept nogil
        void (*average)(float*, float*, float**, int, int) noexcept nogil
        void (*blend)(float*, float*, float**, float*, int, int) noexcept nogil
        void (*spread)(float*, float*, float, float**, int, int) noexcept nogil
    const word2vec_kernels* word2vec_for(int isa)
    double settle_loss(loss_sum*)
    void fv_prefetch_far(const void*)

cdef extern from *:
    const uint32_t LINE_END "0xFFFFFFFFu"
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ull"
    const uint64_t LCG_MULTIPLIER "6364136223846793005ull"

cdef enum:
    BATCH = 128  # Centres whose output rows are chosen at once, so that they can be prefetched.
    GROUPS_AHEAD = 3  # How early rows are prefetched.
    WORDS_AHEAD = 3
    # Noise words wait in a pool, and each serves four windows, hundreds apart, while its row is in cache. That
    # saves a fifth of CBOW's time at equal quality. Sharing among neighbouring windows would ruin analogies.
    POOL = 1021
    NOISE_USES = 4

ctypedef struct Rows:
    float* cold
    float* hot
    size_t hot_count
    size_t stride


cdef inline float* row_at(const Rows* rows, size_t index) noexcept nogil:
    return (rows.hot if index < rows.hot_count else rows.cold) + index * rows.stride


cdef inline uint32_t below(uint64_t bits, uint64_t bound) noexcept nogil:
    return <uint32_t>((bits >> 32) * bound >> 32)


cdef Rows rows_of(float[:, ::1] cold, float[:, ::1] hot):
    return Rows(&cold[0, 0], &hot[0, 0], hot.shape[0], cold.shape[1])


@cython.final
@cython.internal
cdef class Walk:
    """One thread's way through one piece."""

    cdef:
        const word2vec_kernels* kernels
        const uint32_t[::1] ids, keep, paths, parts
        const uint32_t[:, ::1] noise
        const int64_t[::1] path_starts, part_starts
        const float[::1] shares
        Rows inputs, outputs
        int dim, left, right, negative, output_count
        uint32_t first_word_output
        bint shrink, cbow, hierarchical, sampled, softmax, staged, weighted, summed
        uint64_t key, random
        float* pool[POOL]
        int unused, laps
        Py_ssize_t noise_row
        list buffers
        uint32_t* kept  # The ids that survive subsampling; [first, last) are the centres, the rest context only.
        Py_ssize_t first, last, length
        float** rows  # The input row of each kept id.
        float** part_rows
        float* mean  # CBOW's hidden vector, then its value before the step.
        float* slots  # Stand-ins for rows that are composed or take a share, in pairs like `mean`.
        float* scores
        float* context_weights
        output_group* groups
        int group_ends[BATCH]
        loss_sum loss
        int64_t words, kept_words, predictions

    def __cinit__(self, plan, weights, Py_ssize_t size):
        self.kernels = word2vec_for(selected())
        self.ids, self.keep, self.noise = plan.ids, plan.keep, plan.noise
        self.path_starts, self.paths, self.shares = plan.path_starts, plan.paths, plan.shares
        self.part_starts, self.parts = plan.part_starts, plan.parts
        self.dim, self.left, self.right, self.negative = plan.dim, plan.left, plan.right, plan.negative
        self.shrink, self.cbow = plan.shrink, plan.cbow
        self.hierarchical = plan.loss in (word2vec_plan.HIERARCHICAL, word2vec_plan.NEGATIVE_AND_HIERARCHICAL)
        self.sampled = plan.loss in (word2vec_plan.NEGATIVE, word2vec_plan.NEGATIVE_AND_HIERARCHICAL)
        self.softmax, self.first_word_output = plan.loss == word2vec_plan.SOFTMAX, plan.first_word_output
        self.weighted = plan.cbow and plan.context != word2vec_plan.MEAN_OF_WORDS
        self.summed = plan.context == word2vec_plan.SUM_OF_ROWS
        self.staged = len(plan.parts) or len(plan.shares)
        self.inputs = rows_of(weights.inputs, weights.hot_inputs)
        self.outputs = rows_of(weights.outputs, weights.hot_outputs)
        self.output_count = len(weights.outputs)

        span, pair_bytes = self.left + self.right + 1, 2 * self.inputs.stride * sizeof(float)
        self.buffers = []
        self.kept = <uint32_t*>self.allocate((size + span + 2) * sizeof(uint32_t))
        self.rows = <float**>self.allocate((size + span + 2) * sizeof(float*))
        self.part_rows = <float**>self.allocate(plan.most_parts * sizeof(float*))
        self.mean = <float*>self.allocate(pair_bytes)
        self.slots = <float*>self.allocate(span * pair_bytes * self.staged)
        self.context_weights = <float*>self.allocate(span * sizeof(float))
        score_count = GROUP_INPUTS * (self.output_count + 16 + self.inputs.stride) * self.softmax
        self.scores = <float*>self.allocate(score_count * sizeof(float))
        group_count = BATCH * (plan.most_outputs // GROUP_OUTPUTS + 2) + GROUPS_AHEAD
        self.groups = <output_group*>self.allocate(group_count * sizeof(output_group))
        memset(self.groups, 0, group_count * sizeof(output_group))
        settle_loss(&self.loss)

    cdef void* allocate(self, size_t size) except NULL:
        cdef uint8_t[::1] buffer = np.empty(size + 64, np.uint8)
        self.buffers.append(buffer)
        return &buffer[-<size_t>&buffer[0] % 64]

    cdef inline bint survives(self, Py_ssize_t position) noexcept nogil:
        # Decided by position alone, so that neighbouring pieces agree and windows cross between them.
        cdef size_t entry = min(<size_t>self.ids[position], <size_t>self.keep.shape[0] - 1)
        return <uint32_t>splitmix(self.key + position * GOLDEN) <= self.keep[entry]

    cdef void subsample(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t position = start, count = 0, lines = 0
        while position > 0 and count < self.left and self.ids[position - 1] != LINE_END:
            position -= 1
            count += self.survives(position)
        self.first, count = count, 0
        for position in range(position, stop):
            self.kept[count] = self.ids[position]
            count += self.survives(position)
            lines += self.ids[position] == LINE_END
        self.last, self.words, position = count, stop - start - lines, stop
        self.kept_words = self.last - self.first - lines
        while position < self.ids.shape[0] and count < self.last + self.right and self.ids[position] != LINE_END:
            self.kept[count] = self.ids[position]
            count += self.survives(position)
            position += 1
        self.kept[count], self.length = LINE_END, count
        for position in range(count + 1):
            self.rows[position] = row_at(&self.inputs, self.kept[position] if self.kept[position] != LINE_END else 0)

    cdef inline float* draw_noise(self) noexcept nogil:
        # The alias table is shuffled, so it can be read in order; random look-ups would miss the cache.
        cdef const uint32_t* entry = &self.noise[self.noise_row, 0]
        self.noise_row = self.noise_row + 1 if self.noise_row + 1 < self.noise.shape[0] else 0
        self.random = self.random * LCG_MULTIPLIER + GOLDEN
        return row_at(&self.outputs, entry[1 + (self.random >> 32 >= entry[0])])

    cdef void refresh_pool(self) noexcept nogil:
        cdef int entry = self.laps % NOISE_USES
        self.noise_row = below(splitmix(self.random), self.noise.shape[0])
        while entry < POOL:
            self.pool[entry] = self.draw_noise()
            entry += NOISE_USES if self.laps else 1
        self.laps += 1

    cdef inline output_group* add_negatives(self, output_group* group, uint32_t centre) noexcept nogil:
        cdef float* target = row_at(&self.outputs, self.first_word_output + centre)
        cdef int count = 1, unused = self.unused
        group.rows[0], group.labels = target, 1
        for _ in range(self.negative):
            if unused == 0:
                self.refresh_pool()
                unused = POOL
            if count == GROUP_OUTPUTS:
                group.count, count = count, 0
                group += 1
                group.labels = 0
            unused -= 1
            group.rows[count] = self.pool[unused]
            count += self.pool[unused] != target
        group.count, self.unused = count, unused
        return group + 1

    cdef inline output_group* add_path(self, output_group* group, uint32_t centre) noexcept nogil:
        cdef int64_t step = self.path_starts[centre], end = self.path_starts[centre + 1]
        cdef int j
        while step < end:
            group.count, group.labels = min(end - step, GROUP_OUTPUTS), 0
            for j in range(group.count):
                group.rows[j] = row_at(&self.outputs, self.paths[step + j] >> 1)
                group.labels |= (self.paths[step + j] & 1) << j
            step += GROUP_OUTPUTS
            group += 1
        return group

    cdef void choose_outputs(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef output_group* group = self.groups
        cdef Py_ssize_t centre
        for centre in range(start, stop):
            if self.kept[centre] != LINE_END:
                if self.hierarchical:
                    group = self.add_path(group, self.kept[centre])
                if self.sampled:
                    group = self.add_negatives(group, self.kept[centre])
            self.group_ends[centre - start] = group - self.groups

    cdef int find_parts(self, uint32_t word) noexcept nogil:
        if self.parts.shape[0] == 0:
            self.part_rows[0] = row_at(&self.inputs, word)
            return 1
        cdef int64_t first = self.part_starts[word]
        cdef int part, count = self.part_starts[word + 1] - first
        for part in range(count):
            self.part_rows[part] = row_at(&self.inputs, self.parts[first + part])
        return count

    cdef void pass_on(self, float* slot, uint32_t word) noexcept nogil:
        """Add a slot's change to the word's rows, a run of equal shares at a time."""
        cdef float* origin = slot + self.inputs.stride
        cdef int first = 0, last, count = self.find_parts(word)
        if self.shares.shape[0] == 0:
            self.kernels.spread(slot, origin, 1, self.part_rows, count, self.dim)
            return
        cdef const float* shares = &self.shares[self.part_starts[word] if self.parts.shape[0] else word]
        for last in range(1, count + 1):
            if last == count or shares[last] != shares[first]:
                if shares[first] != 0:
                    self.kernels.spread(slot, origin, shares[first], self.part_rows + first, last - first, self.dim)
                first = last

    cdef void stage(self, Py_ssize_t leaving, Py_ssize_t entering) noexcept nogil:
        """Pass on what one word learned in the window, and compose the next in the same slot.

        A word's rows are thus read and written once, not once for each window that it is in.
        """
        cdef size_t stride = self.inputs.stride
        cdef float* slot = self.slots + entering % (self.left + self.right + 1) * 2 * stride
        cdef uint32_t word = self.kept[leaving] if 0 <= leaving < self.length else LINE_END
        if word != LINE_END:
            self.pass_on(slot, word)
        if entering < self.length and self.kept[entering] != LINE_END:
            self.kernels.average(slot, slot + stride, self.part_rows, self.find_parts(self.kept[entering]), self.dim)
            self.rows[entering] = slot

    cdef float weigh_context(self, Py_ssize_t low, Py_ssize_t centre, Py_ssize_t high) noexcept nogil:
        """Weigh each word of a window by its number of rows. Returns the share of the step that each row takes."""
        cdef Py_ssize_t i
        cdef uint32_t word
        cdef float total = 0
        for i in range(high - low):
            word = self.kept[low if low + 1 + i == centre else low + 1 + i]
            self.context_weights[i] = self.part_starts[word + 1] - self.part_starts[word] if self.parts.shape[0] else 1
            total += self.context_weights[i]
        total = 1 / total
        if self.summed:
            return total
        for i in range(high - low):
            self.context_weights[i] *= total
        return 1

    cdef inline void predict(
        self, uint32_t word, float** context, int count, int first_group, int last_group, float rate, float share
    ) noexcept nogil:
        cdef float** inputs = &self.mean if self.cbow else context
        cdef int group, m = 1 if self.cbow else count
        if self.weighted:
            self.kernels.blend(
                self.mean, self.mean + self.inputs.stride, context, self.context_weights, count, self.dim
            )
        elif self.cbow:
            self.kernels.average(self.mean, self.mean + self.inputs.stride, context, count, self.dim)
        for group in range(first_group, last_group):
            self.kernels.logistic(
                inputs, m, self.groups + group, self.groups + group + GROUPS_AHEAD, self.dim, rate, &self.loss
            )
        if self.softmax:
            self.kernels.softmax(
                inputs, m, self.outputs.cold, self.output_count, self.outputs.stride, word, self.dim, rate,
                self.scores, &self.loss,
            )
        if self.cbow:
            self.kernels.spread(self.mean, self.mean + self.inputs.stride, share, context, count, self.dim)
        self.predictions += m

    cdef void train(self, float first_rate, float last_rate) noexcept nogil:
        cdef Py_ssize_t centre, low, high, batch = self.first, line_start = 0, line_end = -1, entered = 0
        cdef Py_ssize_t span = self.left + self.right + 1
        cdef uint64_t bits = <uint64_t>-1
        cdef int k, group
        cdef float rate
        cdef float* own_row
        while batch < self.last:
            self.choose_outputs(batch, min(batch + BATCH, self.last))
            rate = first_rate + (last_rate - first_rate) * (batch - self.first) / (self.last - self.first)
            for centre in range(batch, min(batch + BATCH, self.last)):
                if self.kept[centre] == LINE_END:
                    line_start = centre + 1
                    continue
                if line_end < centre:
                    line_end = centre
                    while self.kept[line_end] != LINE_END:
                        line_end += 1
                while self.staged and entered <= centre + self.right:
                    self.stage(entered - span, entered)
                    entered += 1
                own_row = self.rows[min(centre + self.right + WORDS_AHEAD, self.length)]
                for k in range(0, self.dim, 16):
                    fv_prefetch_far(own_row + k)
                if self.shrink:
                    self.random += GOLDEN
                    bits = splitmix(self.random)
                low = max(line_start, centre - below(bits, self.left) - (self.left > 0))
                high = min(line_end - 1, centre + below(bits, self.right) + (self.right > 0))
                if low < high:
                    # With the first row in the centre's place, the context is contiguous.
                    own_row, self.rows[centre] = self.rows[centre], self.rows[low]
                    group = self.group_ends[centre - batch - 1] if centre > batch else 0
                    self.predict(
                        self.kept[centre], self.rows + low + 1, high - low, group, self.group_ends[centre - batch],
                        rate, self.weigh_context(low, centre, high) if self.weighted else 1,
                    )
                    self.rows[centre] = own_row
            batch += BATCH
        if self.staged:
            self.length = min(self.length, entered)
            for entered in range(entered, entered + span):
                self.stage(entered - span, entered)


def train_piece(plan, weights, Py_ssize_t start, Py_ssize_t stop, uint64_t key, float first_rate, float last_rate):
    """Train on the centres in ids[start:stop], with random draws that `key` decides.

    Returns the words read, the predictions made and their summed loss.
    """
    cdef Walk walk = Walk(plan, weights, stop - start)
    walk.key, walk.random = splitmix(key), splitmix(~key + start * GOLDEN)
    with nogil:
        walk.subsample(start, stop)
        walk.train(first_rate, last_rate)
    return walk.kept_words if plan.counts_kept else walk.words, walk.predictions, settle_loss(&walk.loss)
