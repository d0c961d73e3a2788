// Eigen's matrices, blocks, maps and expressions as inputs and outputs.
#include <Eigen/Core>

#include "support.hpp"

using namespace distkern;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <> inline constexpr std::int32_t distkern::dtype<Eigen::half> = DK_F16;

namespace {

const Context context{{"threads", 2}, {"device", "cpu"}};

RowMajor to_eigen(const Matrix &matrix) { return RowMajor::Map(matrix.data(), matrix.rows(), matrix.cols()); }

bool holds(const View &view, const RowMajor &expected) {
    const RowMajor actual = to_eigen(context.bags({view}).points());
    return actual.rows() == expected.rows() && actual.cols() == expected.cols() && actual == expected;
}

template <class Source> bool read_in_place(Source &&source) {
    const RowMajor expected = source.template cast<double>();
    const void *data = source.data();
    const View view = std::forward<Source>(source);
    return view.get()->data == data && holds(view, expected);
}

} // namespace

int main() {
    const Eigen::MatrixXd cells = Eigen::VectorXd::LinSpaced(24, 0, 23).reshaped(6, 4);
    const RowMajor by_rows = cells;
    const Eigen::MatrixXf singles = cells.cast<float>();
    const Eigen::Matrix<Eigen::half, 6, 4> halves = cells.cast<Eigen::half>();
    using Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    CHECK(read_in_place(cells) && read_in_place(by_rows) && read_in_place(singles) && read_in_place(halves));
    CHECK(read_in_place(cells.block(1, 1, 3, 2)) && read_in_place(cells.transpose()) && read_in_place(cells.array()));
    CHECK(read_in_place(cells.row(2)) && read_in_place(by_rows.col(1)) && read_in_place(cells.diagonal()));
    CHECK(read_in_place(Eigen::Map<const Eigen::MatrixXd, 0, Steps>(cells.data(), 3, 2, Steps(12, 2))));
    CHECK(read_in_place(Eigen::Ref<const Eigen::MatrixXd>(cells.topRows(2))));

    const View temporary = Eigen::MatrixXd(cells), expression = 2 * Eigen::MatrixXd(cells);
    CHECK(holds(temporary, cells) && holds(expression, 2 * cells));
    CHECK(holds(cells.colwise().reverse(), cells.colwise().reverse()));
    CHECK(holds(Eigen::MatrixXi(cells.cast<int>()), cells));

    const std::vector<Eigen::MatrixXd> list{cells.topRows(2), cells.bottomRows(3), cells, cells.topRows(3)};
    const Bags bags = context.bags(list);
    const Kernel kernel = Kernel::gaussian(4);
    const RowMajor gram = to_eigen(context.gram(kernel, bags));
    Eigen::MatrixXf padded = Eigen::MatrixXf::Zero(6, 6), expected = padded;
    expected.block(1, 2, 4, 4) = gram.cast<float>();
    context.gram_into(padded.block(1, 2, 4, 4), kernel, bags, bags);
    CHECK(padded == expected);

    const Eigen::VectorXi ids = Eigen::VectorXi::LinSpaced(6, 0, 2);
    const Eigen::VectorXd weights = Eigen::VectorXd::Ones(6), ages = Eigen::Vector4d(20, 60, 40, 30);
    CHECK(context.bags_by_id(cells, ids, {}, weights).size() == 3);
    CHECK(context.fit_model(bags, ages).describe().numbers("observed") == std::vector<double>{20, 60, 40, 30});
    CHECK(context.fit_model(bags, cells.topLeftCorner(4, 2)).fitted().cols() == 2);
    return finish("eigen");
}
