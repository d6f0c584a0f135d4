// The twins of the kernels that the compiler was not tuned on.

#include <cfloat>

extern "C" __global__ void conv_layer(const float *__restrict__ input,
                                      const float *__restrict__ filters,
                                      const float *__restrict__ biases, float *__restrict__ output,
                                      int channels, int height, int width, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int filter = blockIdx.z, input_rows = rows + height - 1, input_cols = cols + width - 1;
    float sum = biases[filter];
    for (int channel = 0; channel < channels; channel++)
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                sum += input[(channel * input_rows + row + y) * input_cols + col + x] *
                       filters[((filter * channels + channel) * height + y) * width + x];
    output[(filter * rows + row) * cols + col] = fmaxf(sum, 0.0f);
}

extern "C" __global__ void resize(const unsigned char *__restrict__ image, int old_rows,
                                  int old_cols, float step, unsigned char *__restrict__ resized,
                                  int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    float y = fmaxf((row + 0.5f) * step - 0.5f, 0.0f), x = fmaxf((col + 0.5f) * step - 0.5f, 0.0f);
    int top = y, bottom = min(top + 1, old_rows - 1), left = x, right = min(left + 1, old_cols - 1);
    float down = y - top, across = x - left;
    for (int channel = 0; channel < 3; channel++) {
        auto at = [&](int y, int x) -> float { return image[(y * old_cols + x) * 3 + channel]; };
        float upper = at(top, left) + across * (at(top, right) - at(top, left));
        float lower = at(bottom, left) + across * (at(bottom, right) - at(bottom, left));
        resized[(row * cols + col) * 3 + channel] = upper + down * (lower - upper) + 0.5f;
    }
}

template <class Combine> __device__ float reduce_block(float value, Combine combine) {
    __shared__ float of_warps[8];
    for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < 8; warp++) value = combine(value, of_warps[warp]);
    return value;
}

extern "C" __global__ void cross_entropy(const float *__restrict__ logits,
                                         const unsigned *__restrict__ labels,
                                         float *__restrict__ gradient, int cols) {
    const float *row = logits + blockIdx.x * cols;
    float most = -FLT_MAX, total = 0.0f;
    for (int i = threadIdx.x; i < cols; i += 256) most = fmaxf(most, row[i]);
    most = reduce_block(most, [](float a, float b) { return fmaxf(a, b); });
    for (int i = threadIdx.x; i < cols; i += 256) total += expf(row[i] - most);
    total = reduce_block(total, [](float a, float b) { return a + b; });
    int label = labels[blockIdx.x];
    for (int i = threadIdx.x; i < cols; i += 256)
        gradient[blockIdx.x * cols + i] = expf(row[i] - most) / total - (i == label ? 1.0f : 0.0f);
}

extern "C" __global__ void edit_distance(const unsigned char *__restrict__ text,
                                         const unsigned *__restrict__ starts,
                                         const unsigned char *__restrict__ query, int len,
                                         unsigned *__restrict__ distances, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned costs[64];
    for (int j = 0; j <= len; j++) costs[j] = j;
    for (int at = starts[i], end = starts[i + 1]; at < end; at++) {
        unsigned letter = text[at], diagonal = costs[0]++;
        for (int j = 0; j < len; j++) {
            unsigned replaced = diagonal + (letter != query[j]);
            diagonal = costs[j + 1];
            costs[j + 1] = min(min(replaced, diagonal + 1), costs[j] + 1);
        }
    }
    distances[i] = costs[len];
}

extern "C" __global__ void crc32(const unsigned char *__restrict__ packets, int len,
                                 unsigned *__restrict__ checksums, int n) {
    __shared__ unsigned table[256];
    unsigned crc = threadIdx.x;
    for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320u : crc >> 1;
    table[threadIdx.x] = crc;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    crc = ~0u;
    for (int j = 0; j < len; j++) crc = table[(crc ^ packets[i * len + j]) & 255] ^ crc >> 8;
    checksums[i] = ~crc;
}

extern "C" __global__ void search_sorted(const float *__restrict__ sorted, int len,
                                         const float *__restrict__ values,
                                         unsigned *__restrict__ places, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    // It halves the range as Rust's `partition_point` does, so that both read the same elements.
    int base = 0;
    for (int size = len; size > 1; size -= size / 2)
        if (sorted[base + size / 2] < values[i]) base += size / 2;
    places[i] = base + (sorted[base] < values[i]);
}

extern "C" __global__ void tridiagonal(const double *__restrict__ lower,
                                       const double *__restrict__ diagonal,
                                       const double *__restrict__ upper,
                                       double *__restrict__ factors, double *__restrict__ x,
                                       int len, int n) {
    int system = blockIdx.x * blockDim.x + threadIdx.x;
    if (system >= n) return;
    double factor = 0.0, value = 0.0;
    for (int k = 0; k < len; k++) {
        int at = k * n + system;
        double pivot = diagonal[at] - lower[at] * factor;
        factor = upper[at] / pivot;
        value = (x[at] - lower[at] * value) / pivot;
        factors[at] = factor;
        x[at] = value;
    }
    for (int k = len - 2; k >= 0; k--) {
        value = x[k * n + system] - factors[k * n + system] * value;
        x[k * n + system] = value;
    }
}

extern "C" __global__ void box_overlaps(const float4 *__restrict__ boxes, float limit,
                                        unsigned long long *__restrict__ masks, int n) {
    __shared__ float4 group[64];
    auto area = [](float4 box) { return (box.z - box.x) * (box.w - box.y); };
    int first = 64 * blockIdx.y, count = min(n - first, 64), i = 64 * blockIdx.x + threadIdx.x;
    if (threadIdx.x < count) group[threadIdx.x] = boxes[first + threadIdx.x];
    __syncthreads();
    if (i >= n) return;
    float4 a = boxes[i];
    unsigned long long bits = 0;
    for (int j = 0; j < count; j++) {
        float4 b = group[j];
        float width = fmaxf(fminf(a.z, b.z) - fmaxf(a.x, b.x), 0.0f);
        float height = fmaxf(fminf(a.w, b.w) - fmaxf(a.y, b.y), 0.0f);
        if (width * height > limit * (area(a) + area(b) - width * height)) bits |= 1ull << j;
    }
    masks[blockIdx.y * n + i] = bits;
}

extern "C" __global__ void back_project(const float *__restrict__ sinogram,
                                        const float2 *__restrict__ directions, int angles,
                                        float centre, float *__restrict__ image, int side) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= side || col >= side) return;
    float y = row - centre, x = col - centre, sum = 0.0f;
    for (int angle = 0; angle < angles; angle++) {
        float2 direction = directions[angle];
        float position = x * direction.y + y * direction.x + centre;
        if (position >= 0.0f && position < side - 1) {
            int bin = position;
            float before = sinogram[angle * side + bin], after = sinogram[angle * side + bin + 1];
            sum += before + (position - bin) * (after - before);
        }
    }
    image[row * side + col] = sum;
}

extern "C" __global__ void cloud_in_cell(const float4 *__restrict__ particles, int side,
                                         float *__restrict__ density, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = particles[i];
    auto cell = [=](float position, int next) { return ((int)position + next) % side; };
    auto weight = [](float position, int next) {
        float part = position - floorf(position);
        return next ? part : 1.0f - part;
    };
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 2; y++)
            for (int x = 0; x < 2; x++)
                atomicAdd(&density[(cell(p.z, z) * side + cell(p.y, y)) * side + cell(p.x, x)],
                          p.w * weight(p.z, z) * weight(p.y, y) * weight(p.x, x));
}

struct Sample {
    float3 frequency;
    float magnitude;
};

extern "C" __global__ void mri_q(const Sample *__restrict__ samples, int count,
                                 const float3 *__restrict__ voxels, float2 *__restrict__ q, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float3 voxel = voxels[i];
    float2 sum = {};
    for (int k = 0; k < count; k++) {
        float3 f = samples[k].frequency;
        float phase = 6.2831853f * (f.x * voxel.x + f.y * voxel.y + f.z * voxel.z);
        sum.x += samples[k].magnitude * cosf(phase);
        sum.y += samples[k].magnitude * sinf(phase);
    }
    q[i] = sum;
}

struct Vertex {
    float3 position;
    unsigned char bones[4];
    float4 weights;
};

extern "C" __global__ void skinning(const Vertex *__restrict__ vertices,
                                    const float4 *__restrict__ bones, float3 *__restrict__ posed,
                                    int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Vertex vertex = vertices[i];
    float3 p = vertex.position, sum = {};
    float weights[] = {vertex.weights.x, vertex.weights.y, vertex.weights.z, vertex.weights.w};
    for (int k = 0; k < 4; k++) {
        const float4 *columns = bones + 4 * vertex.bones[k];
        float4 a = columns[0], b = columns[1], c = columns[2], d = columns[3];
        sum.x += weights[k] * (a.x * p.x + b.x * p.y + c.x * p.z + d.x);
        sum.y += weights[k] * (a.y * p.x + b.y * p.y + c.y * p.z + d.y);
        sum.z += weights[k] * (a.z * p.x + b.z * p.y + c.z * p.z + d.z);
    }
    posed[i] = sum;
}
