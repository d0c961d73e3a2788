// Matrices that go in and come out. Part of <distkern.hpp>.
#ifndef DISTKERN_MATRIX_HPP
#define DISTKERN_MATRIX_HPP

#include <cstddef>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "base.hpp"

namespace distkern {

/// A row-major matrix that owns its values.
class Matrix {
  public:
    Matrix() = default;
    Matrix(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols) {
        try {
            if (cols != 0 && rows > values_.max_size() / cols) throw std::bad_alloc();
            values_.resize(rows * cols);
        } catch (const std::bad_alloc &) {
            throw Error(DK_ERROR_MEMORY,
                        "not enough memory for " + std::to_string(rows) + " x " + std::to_string(cols) + " values");
        }
    }
    std::size_t rows() const noexcept { return rows_; }
    std::size_t cols() const noexcept { return cols_; }
    std::ptrdiff_t rowStride() const noexcept { return static_cast<std::ptrdiff_t>(cols_); }
    std::ptrdiff_t colStride() const noexcept { return 1; }
    double *data() noexcept { return values_.data(); }
    const double *data() const noexcept { return values_.data(); }
    double &operator()(std::size_t row, std::size_t col) { return values_[row * cols_ + col]; }
    double operator()(std::size_t row, std::size_t col) const { return values_[row * cols_ + col]; }
    const std::vector<double> &values() const &noexcept { return values_; }
    std::vector<double> values() &&noexcept { return std::move(values_); }

  private:
    std::size_t rows_ = 0, cols_ = 0;
    std::vector<double> values_;
};

/// An input matrix. It refers to named storage of float or double, and owns whatever else it was made from:
/// a temporary, an evaluated expression, or a copy of nested vectors or of integers.
class View {
  public:
    /// Any memory. Strides count elements, and may be negative.
    template <class T>
    View(const T *data, std::size_t rows, std::size_t cols, std::ptrdiff_t row_stride, std::ptrdiff_t col_stride)
        : layout_{data, dtype<T>, rows, cols, row_stride, col_stride} {
        static_assert(dtype<T> != 0, "specialise distkern::dtype for this element type");
    }

    /// A strided matrix such as Eigen's, a range of rows, or a range of numbers as one column.
    template <class Source, class T = std::remove_cv_t<std::remove_reference_t<Source>>, class = detail::Table<T>>
    View(Source &&source) {
        using namespace detail;
        if constexpr (has<Readable, T> && has<Strided, T>) {
            layout_ = strided<dk_matrix>(keep(std::forward<Source>(source)));
        } else if constexpr (has<Lazy, T>) {
            using Scalar = std::conditional_t<dtype<typename T::Scalar> != 0, typename T::Scalar, double>;
            layout_ = strided<dk_matrix>(keep(source.template cast<Scalar>().eval()));
        } else if constexpr (has<Readable, T>) {
            const auto &kept = keep(std::forward<Source>(source));
            layout_ = {std::data(kept), dtype<Element<T>>, std::size(kept), 1, 1, 1};
        } else if constexpr (has<Item, Item<T>>) {
            *this = View(stack(source));
        } else {
            *this = View(List<double>(source));
        }
    }

    /// A range of numbers as a row-major matrix.
    template <class Source>
    View(Source &&source, std::size_t rows, std::size_t cols) : View(std::forward<Source>(source)) {
        detail::check_length(layout_.cols, 1, "column to reshape");
        if (cols != 0 && rows > SIZE_MAX / cols) throw Error(DK_ERROR_ARGUMENT, "the size of the view overflows");
        detail::check_length(layout_.rows, rows * cols, "values for this shape");
        const std::ptrdiff_t step = layout_.row_stride;
        layout_ = {layout_.data, layout_.dtype, rows, cols, step * static_cast<std::ptrdiff_t>(cols), step};
    }

    View transposed() const {
        View turned = *this;
        std::swap(turned.layout_.rows, turned.layout_.cols);
        std::swap(turned.layout_.row_stride, turned.layout_.col_stride);
        return turned;
    }
    const dk_matrix *get() const noexcept { return &layout_; }

  private:
    template <class Source> const std::remove_reference_t<Source> &keep(Source &&source) {
        if constexpr (std::is_lvalue_reference_v<Source>) {
            return source;
        } else {
            auto owned = std::make_shared<std::remove_cv_t<Source>>(std::forward<Source>(source));
            owned_ = owned;
            return *owned;
        }
    }

    template <class Rows> static Matrix stack(const Rows &rows) {
        Matrix stacked(std::size(rows), std::size(rows) == 0 ? 0 : std::size(*std::begin(rows)));
        double *next = stacked.data();
        for (const auto &row : rows) {
            detail::check_length(std::size(row), stacked.cols(), "values in every row");
            for (const auto &value : row) *next++ = static_cast<double>(value);
        }
        return stacked;
    }

    dk_matrix layout_{};
    std::shared_ptr<const void> owned_;
};

/// How the items of count bags relate. By default, each is like itself only.
struct ItemSpace {
    static ItemSpace from_coordinates(View items_by_features) { return {std::move(items_by_features), {}}; }
    static ItemSpace from_kernel(View items_by_items) { return {{}, std::move(items_by_items)}; }
    std::optional<View> coordinates, kernel;
};

} // namespace distkern

#endif
