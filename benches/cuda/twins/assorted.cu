// The twins of the first drafts from several fields.

extern "C" __global__ void doitgen(const float *__restrict__ a, const float *__restrict__ c,
                                   float *__restrict__ sums, int rows, int n) {
    int p = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || p >= n) return;
    float sum = 0.0f;
    for (int s = 0; s < n; s++) sum += a[row * n + s] * c[s * n + p];
    sums[row * n + p] = sum;
}

extern "C" __global__ void lennard_jones(const float4 *__restrict__ atoms,
                                         const unsigned *__restrict__ neighbours, int count,
                                         float cutoff, float3 *__restrict__ forces, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 atom = atoms[i];
    float3 total = {};
    for (int k = 0; k < count; k++) {
        float4 other = atoms[neighbours[k * n + i]];
        float x = atom.x - other.x, y = atom.y - other.y, z = atom.z - other.z;
        float square = x * x + y * y + z * z + 0.5f;
        if (square < cutoff) {
            float inverse = 1.0f / square, sixth = inverse * inverse * inverse;
            total.x += x * inverse * sixth * (1.5f * sixth - 2.0f);
            total.y += y * inverse * sixth * (1.5f * sixth - 2.0f);
            total.z += z * inverse * sixth * (1.5f * sixth - 2.0f);
        }
    }
    forces[i] = total;
}

extern "C" __global__ void bilateral(const unsigned char *__restrict__ image, float by_space,
                                     float by_value, float *__restrict__ filtered, int rows,
                                     int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    float centre = image[row * cols + col], sum = 0.0f, weights = 0.0f;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            int y = min(max(row + dy, 0), rows - 1), x = min(max(col + dx, 0), cols - 1);
            float pixel = image[y * cols + x], space = dy * dy + dx * dx, value = pixel - centre;
            float weight = expf(-space * by_space - value * value * by_value);
            sum += weight * pixel;
            weights += weight;
        }
    filtered[row * cols + col] = sum / weights;
}

extern "C" __global__ void harris(const unsigned char *__restrict__ image,
                                  float *__restrict__ responses, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int width = cols + 4, sum_xx = 0, sum_xy = 0, sum_yy = 0;
    for (int y = 1; y < 4; y++)
        for (int x = 1; x < 4; x++) {
            const unsigned char *at = image + (row + y) * width + col + x;
            int dx = at[1] - at[-1], dy = at[width] - at[-width];
            sum_xx += dx * dx, sum_xy += dx * dy, sum_yy += dy * dy;
        }
    float xx = sum_xx, xy = sum_xy, yy = sum_yy;
    responses[row * cols + col] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
}

extern "C" __global__ void forward_kinematics(const float *__restrict__ angles,
                                              const float4 *__restrict__ links, int joints,
                                              float3 *__restrict__ tips, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = 0.0f, y = 0.0f, z = 0.0f;
    for (int joint = joints - 1; joint >= 0; joint--) {
        float4 link = links[joint];
        float sin, cos;
        sincosf(angles[joint * n + i], &sin, &cos);
        float out = x + link.x, side = link.w * y - link.z * z;
        z = link.z * y + link.w * z + link.y;
        x = cos * out - sin * side, y = sin * out + cos * side;
    }
    tips[i] = make_float3(x, y, z);
}

extern "C" __global__ void hash_lookup(const uint2 *__restrict__ table, unsigned slots,
                                       const unsigned *__restrict__ keys,
                                       unsigned *__restrict__ values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i], slot = key * 2654435761u % slots;
    uint2 entry = table[slot];
    while (entry.x != key && entry.x != 0) {
        slot = (slot + 1) % slots;
        entry = table[slot];
    }
    values[i] = entry.y;
}

extern "C" __global__ void match_descriptors(const unsigned *__restrict__ queries,
                                             const unsigned *__restrict__ known, int count,
                                             unsigned *__restrict__ nearest, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned query[8], least = ~0u, best = 0;
    for (int word = 0; word < 8; word++) query[word] = queries[8 * i + word];
    for (int k = 0; k < count; k++) {
        unsigned distance = 0;
        for (int word = 0; word < 8; word++) distance += __popc(query[word] ^ known[8 * k + word]);
        if (distance < least) least = distance, best = k;
    }
    nearest[i] = best;
}

extern "C" __global__ void depth_normals(const unsigned short *__restrict__ depth, float focal,
                                         float3 *__restrict__ normals, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    auto point = [&](int y, int x) {
        float z = depth[y * cols + x] * 0.001f;
        return make_float3(x * z / focal, y * z / focal, z);
    };
    float3 normal = {};
    if (row + 1 < rows && col + 1 < cols) {
        float3 here = point(row, col), a = point(row, col + 1), b = point(row + 1, col);
        if (here.z > 0.0f && a.z > 0.0f && b.z > 0.0f) {
            a = make_float3(a.x - here.x, a.y - here.y, a.z - here.z);
            b = make_float3(b.x - here.x, b.y - here.y, b.z - here.z);
            float x = a.y * b.z - b.y * a.z, y = a.z * b.x - b.z * a.x, z = a.x * b.y - b.x * a.y;
            float scale = 1.0f / sqrtf(x * x + y * y + z * z);
            normal = make_float3(x * scale, y * scale, z * scale);
        }
    }
    normals[row * cols + col] = normal;
}
