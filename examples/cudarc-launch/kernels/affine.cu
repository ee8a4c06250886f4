template <class T> struct Line {
    T slope, offset;
};

template <class T> __global__ void apply(T* values, int count, Line<T> line) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) values[at] = line.slope * values[at] + line.offset;
}

template __global__ void apply<float>(float*, int, Line<float>);
template __global__ void apply<double>(double*, int, Line<double>);
