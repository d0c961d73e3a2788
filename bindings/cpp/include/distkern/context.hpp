// The context, whose methods are the operations. Part of <distkern.hpp>.
#ifndef DISTKERN_CONTEXT_HPP
#define DISTKERN_CONTEXT_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loans.hpp"
#include "objects.hpp"

namespace distkern {

/// Threads and a device. Many threads may share one, and what it makes may outlive it.
class Context : public detail::Handle<dk_context, dk_context_free> {
    using Call = detail::Call;
    using Compared = detail::Compared;
    using Weights = detail::Weights;

  public:
    using Handle::Handle;
    Context() : Context(Options()) {}
    explicit Context(const Options &options) : Context(Call(options).make<Context>(dk_context_new)) {}
    Context(std::initializer_list<Options::Setting> settings) : Context(Options(settings)) {}
    Report describe() const { return detail::make<Report>(dk_context_describe, get()); }

    /// A bag for each matrix of a range. Each is anything that makes a View, with a row for each point.
    template <class Range = std::vector<View>>
    Bags bags(const Range &matrices, const Options &options = {}, const Weights &weights = {}) const {
        const detail::Views all(matrices);
        return Call(options).make<Bags>(dk_bags_from_matrices, get(), all.layouts.data(), all.layouts.size(),
                                        detail::checked(weights, all.rows));
    }
    /// Bag i is the rows from offsets[i] up to offsets[i + 1].
    Bags bags_by_offsets(const View &points, const detail::List<std::uint64_t> &offsets, const Options &options = {},
                         const Weights &weights = {}) const {
        if (offsets.empty()) throw Error(DK_ERROR_ARGUMENT, "there are no offsets");
        return Call(options).make<Bags>(dk_bags_new, get(), points.get(), offsets.data(), offsets.size() - 1,
                                        detail::checked(weights, points.get()->rows));
    }
    /// Groups the rows by their ids, which are texts or numbers, in order of first appearance.
    template <class Range = std::vector<std::string_view>>
    Bags bags_by_id(const View &points, const Range &ids, const Options &options = {},
                    const Weights &weights = {}) const {
        const detail::Ids keys(ids, points.get()->rows);
        const double *each = detail::checked(weights, points.get()->rows);
        return keys.texts()
                   ? Call(options).make<Bags>(dk_bags_from_text_ids, get(), points.get(), keys.texts(), each)
                   : Call(options).make<Bags>(dk_bags_from_number_ids, get(), points.get(), keys.numbers(), each);
    }
    /// These three do not copy the points. The bags own a temporary; named storage must outlive them and their subsets,
    /// and must not change.
    template <class Range = std::vector<View>>
    Bags borrow_bags(Range &&matrices, const Options &options = {}, const Weights &weights = {}) const {
        auto loan = std::make_unique<detail::LentRange<Range>>(std::forward<Range>(matrices));
        const detail::Views &all = loan->views;
        return detail::lend<Bags>(loan, options, dk_bags_borrow_matrices, get(), all.layouts.data(), all.layouts.size(),
                                  detail::checked(weights, all.rows));
    }
    Bags borrow_bags_by_offsets(const View &points, const detail::List<std::uint64_t> &offsets,
                                const Options &options = {}, const Weights &weights = {}) const {
        if (offsets.empty()) throw Error(DK_ERROR_ARGUMENT, "there are no offsets");
        auto loan = std::make_unique<View>(points);
        return detail::lend<Bags>(loan, options, dk_bags_borrow, get(), points.get(), offsets.data(), offsets.size() - 1,
                                  detail::checked(weights, points.get()->rows));
    }
    template <class Range = std::vector<std::string_view>>
    Bags borrow_bags_by_id(const View &points, const Range &ids, const Options &options = {},
                           const Weights &weights = {}) const {
        const detail::Ids keys(ids, points.get()->rows);
        const double *each = detail::checked(weights, points.get()->rows);
        auto loan = std::make_unique<View>(points);
        return keys.texts() ? detail::lend<Bags>(loan, options, dk_bags_borrow_text_ids, get(), points.get(),
                                                 keys.texts(), each)
                            : detail::lend<Bags>(loan, options, dk_bags_borrow_number_ids, get(), points.get(),
                                                 keys.numbers(), each);
    }
    /// Bags that need not fit in memory. `read(position)` gives anything that makes a View, the same each time. It runs
    /// on the thread of each call that takes the bags. If it throws, that call throws an Error that names the bag.
    template <class Reader> Bags stream_bags(std::size_t count, Reader read, const Options &options = {}) const {
        auto loan = std::make_unique<Reader>(std::move(read));
        return detail::lend<Bags>(loan, options, dk_bags_from_reader, get(), count, &detail::read_bag<Reader>);
    }
    /// Count bags from a bags x items matrix.
    Bags count_bags(const View &counts, const Options &options = {}, const ItemSpace &space = {}) const {
        return Call(options).make<Bags>(dk_count_bags_dense, get(), counts.get(), given(space.coordinates),
                                        given(space.kernel));
    }
    /// The same from a sparse matrix in one of the DK_SPARSE_ layouts. Without counts, each entry counts 1.
    Bags count_bags(std::int32_t layout, std::size_t n_bags, std::size_t n_items,
                    const detail::List<std::uint64_t> &bags, const detail::List<std::uint64_t> &items,
                    const Weights &counts = {}, const Options &options = {}, const ItemSpace &space = {}) const {
        const std::size_t entries = layout == DK_SPARSE_CSR ? items.size() : bags.size();
        detail::check_length(bags.size(), layout == DK_SPARSE_CSR ? n_bags + 1 : entries, "values in bags");
        detail::check_length(items.size(), layout == DK_SPARSE_CSC ? n_items + 1 : entries, "values in items");
        return Call(options).make<Bags>(dk_count_bags_sparse, get(), layout, n_bags, n_items, entries, bags.data(),
                                        items.data(), detail::checked(counts, entries), given(space.coordinates),
                                        given(space.kernel));
    }
    /// The same from a long table, whose ids are texts or numbers.
    template <class BagIds = std::vector<std::string_view>, class ItemIds = std::vector<std::string_view>>
    Bags count_bags_by_id(const BagIds &bag_ids, const ItemIds &item_ids, const Weights &counts = {},
                          const Options &options = {}, const ItemSpace &space = {}) const {
        const auto rows = static_cast<std::size_t>(std::size(bag_ids));
        const detail::Ids bags(bag_ids, rows), items(item_ids, rows);
        return Call(options).make<Bags>(dk_count_bags_from_ids, get(), rows, bags.texts(), bags.numbers(),
                                        items.texts(), items.numbers(), detail::checked(counts, rows),
                                        given(space.coordinates), given(space.kernel));
    }
    /// Bags that describe the same patients with different features, as in `{{"T", t_cells}, {"B", b_cells}}`.
    Bags join_panels(const std::vector<Panel> &panels, const Options &options = {}) const {
        std::vector<const dk_bags *> handles;
        std::vector<std::string_view> names;
        for (const Panel &panel : panels) {
            handles.push_back(panel.bags.get());
            names.push_back(panel.name);
        }
        return Call(options).make<Bags>(dk_bags_from_panels, get(), handles.data(), detail::CTexts(names),
                                        panels.size());
    }
    Bags subset(const Bags &from, const detail::List<std::size_t> &positions) const {
        return detail::make<Bags>(dk_bags_subset, get(), from.get(), positions.data(), positions.size());
    }
    /// The bags whose flag is true.
    template <class Range, class = detail::Flags<Range>> Bags subset(const Bags &from, const Range &mask) const {
        const detail::List<int> flags(mask);
        detail::check_length(flags.size(), from.size(), "flags, one for each bag");
        std::vector<std::size_t> positions;
        for (std::size_t bag = 0; bag < flags.size(); ++bag)
            if (flags[bag]) positions.push_back(bag);
        return subset(from, positions);
    }
    template <class T, class = detail::Flags<std::vector<T>>>
    Bags subset(const Bags &from, std::initializer_list<T> mask) const {
        return subset(from, std::vector<bool>(mask));
    }
    /// A kernel matrix with a row for each bag and a column for each training bag. With the option "feature_names",
    /// its columns are matched to the "bag_names" of the training matrix.
    Precomputed precomputed(const View &kernel, const Options &options = {}) const {
        std::vector<std::uint64_t> offsets{0};
        while (offsets.size() <= kernel.get()->rows) offsets.push_back(offsets.size());
        return {bags_by_offsets(kernel, offsets, options)};
    }
    /// The same bags with one more covariate, such as age. `values` is matched to the bags as labels are.
    Bags with_covariate(const Bags &a, std::string_view name, const Labels &values) const {
        return detail::make<Bags>(dk_bags_with_covariate, get(), a.get(), detail::to_text(name).c_str(), values.get());
    }
    Precomputed with_covariate(const Precomputed &a, std::string_view name, const Labels &values) const {
        return {with_covariate(a.rows, name, values)};
    }
    /// Like `with_covariate`, for what a result must not rest on, such as the batch. New bags need not have it.
    Bags with_confounder(const Bags &a, std::string_view name, const Labels &values) const {
        return detail::make<Bags>(dk_bags_with_confounder, get(), a.get(), detail::to_text(name).c_str(), values.get());
    }
    Precomputed with_confounder(const Precomputed &a, std::string_view name, const Labels &values) const {
        return {with_confounder(a.rows, name, values)};
    }

    Kernel fit_kernel(const Bags &a, const Options &options = {}) const {
        return Call(options).make<Kernel>(dk_fit_kernel, get(), a.get());
    }
    Reported<Matrix> gram(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return gram(kernel, a, a, options);
    }
    Reported<Matrix> gram(const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).report({a.size(), b.size()}, dk_gram, get(), kernel.get(), a.get(), other(a, b));
    }
    /// Writes the Gram to a strided matrix of float or double, such as Eigen's, that has its shape already.
    template <class Out>
    Report gram_into(Out &&out, const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        const auto layout = detail::strided<dk_matrix_mut>(out);
        return Call(options).make<Report>([&](auto native, auto report) {
            return dk_gram(get(), kernel.get(), a.get(), other(a, b), native, &layout, report);
        });
    }
    /// A Gram for each kernel, in one pass over the pairs of points.
    Reported<std::vector<Matrix>> grams(const detail::Borrowed<Kernel> &kernels, const Bags &a, const Bags &b,
                                        const Options &options = {}) const {
        std::vector<Matrix> results(kernels.size(), Matrix(a.size(), b.size()));
        std::vector<dk_matrix_mut> outs;
        for (Matrix &result : results) outs.push_back(detail::strided<dk_matrix_mut>(result));
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_grams(get(), kernels.data(), kernels.size(), a.get(), other(a, b), native, outs.data(), report);
        });
        return {std::move(results), std::move(done)};
    }
    Reported<Matrix> self_terms(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return Call(options).report({a.size(), 1}, dk_self_terms, get(), kernel.get(), a.get());
    }
    Reported<Matrix> distances(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return distances(kernel, a, a, options);
    }
    Reported<Matrix> distances(const Kernel &kernel, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).report({a.size(), b.size()}, dk_distances, get(), kernel.get(), a.get(), other(a, b));
    }

    /// The gradient of sum(upstream * gram(kernel, a)) in the points.
    Reported<Matrix> gram_backward(const Kernel &kernel, const Bags &a, const View &upstream,
                                   const Options &options = {}) const {
        return Call(options).report({a.point_count(), a.dim()}, [&](auto native, auto out, auto report) {
            return dk_gram_backward(get(), kernel.get(), a.get(), nullptr, upstream.get(), native, out, nullptr,
                                    report);
        });
    }
    /// The gradients of sum(upstream * gram(kernel, a, b)) in the points of each side.
    Reported<Gradients> gram_backward(const Kernel &kernel, const Bags &a, const Bags &b, const View &upstream,
                                      const Options &options = {}) const {
        Gradients both{{a.point_count(), a.dim()}, {b.point_count(), b.dim()}};
        const dk_matrix_mut outs[] = {detail::strided<dk_matrix_mut>(both.a), detail::strided<dk_matrix_mut>(both.b)};
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_gram_backward(get(), kernel.get(), a.get(), b.get(), upstream.get(), native, outs, outs + 1,
                                    report);
        });
        return {std::move(both), std::move(done)};
    }
    Reported<Loss> entropy_loss(const Kernel &inner, const Kernel &outer, const Bags &a,
                                const Options &options = {}) const {
        return loss({}, inner, outer, a, options);
    }
    Reported<Loss> entropy_loss_and_gradient(const Kernel &inner, const Kernel &outer, const Bags &a,
                                             const Options &options = {}) const {
        return loss({a.point_count(), a.dim()}, inner, outer, a, options);
    }
    /// How distinct the bags are: the spectrum, entropies and variances of their kernel matrix.
    Report diagnostics(const Kernel &inner, const Kernel &outer, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Report>(dk_diagnostics, get(), inner.get(), outer.get(), a.get());
    }

    /// `method` is "sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density" or "hausdorff".
    Comparison fit_comparison(const Bags &a, std::string_view method, const Options &options = {}) const {
        return Call(options).make<Comparison>(dk_fit_comparison, get(), a.get(), detail::to_text(method).c_str());
    }
    Matrix compare(const Comparison &comparison, const Bags &a, const Options &options = {}) const {
        return compare(comparison, a, a, options);
    }
    Matrix compare(const Comparison &comparison, const Bags &a, const Bags &b, const Options &options = {}) const {
        return Call(options).fill({a.size(), b.size()}, dk_compare, get(), comparison.get(), a.get(), other(a, b));
    }
    Landmarks fit_landmarks(const Kernel &kernel, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Landmarks>(dk_fit_landmarks, get(), kernel.get(), a.get());
    }
    /// A row for each bag, whose inner products approximate the Gram.
    Reported<Matrix> embed(const Landmarks &landmarks, const Bags &a, const Options &options = {}) const {
        return Call(options).report({a.size(), landmarks.size()}, dk_embed, get(), landmarks.get(), a.get());
    }

    /// With the option "when_stopped" set to "keep", `on_progress` returning false gives the encoder so far.
    Encoder fit_encoder(const Bags &a, const Options &options = {}) const {
        return Call(options).make<Encoder>(dk_fit_encoder, get(), a.get());
    }
    /// A copy of the encoder, trained on until it has had the option "steps" in all, or the number last asked for.
    Encoder resume_encoder(const Encoder &encoder, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Encoder>(dk_resume_encoder, get(), encoder.get(), a.get());
    }
    Bags encode(const Encoder &encoder, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Bags>(dk_encode, get(), encoder.get(), a.get());
    }
    Model fit_model(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Model>(dk_fit_model, a, options, labels.get(), nullptr);
    }
    Model fit_model(const Bags &a, const Labels &labels, const Encoder &encoder, const Options &options = {}) const {
        return study<Model>(dk_fit_model, a, options, labels.get(), encoder.get());
    }
    /// A row for each bag: the outputs of a regression, an index into `model.classes()`, 0 or 1 for each yes/no label,
    /// or the relative hazard. The option "type" gives probabilities, scores, intervals, survival curves or novelty.
    Matrix predict(const Model &model, Compared a, const Options &options = {}) const {
        return Call(options).fill({a.bags.size(), model.prediction_width(options)}, dk_predict, get(), model.get(),
                                  new_bags(model, a));
    }
    /// The name of each bag's predicted class.
    std::vector<std::string> classify(const Model &model, Compared a, const Options &options = {}) const {
        const auto classes = model.classes();
        if (options.contains("type")) throw Error(DK_ERROR_OPTION, "classify takes no \"type\"; use predict");
        std::vector<std::string> names;
        for (double index : predict(model, a, options).values())
            names.push_back(classes[static_cast<std::size_t>(index)]);
        return names;
    }

    /// How well `fit_model` with these arguments would predict new bags. `docs/validation.md` lists the entries.
    Report cross_validate(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Report>(dk_cross_validate, a, options, labels.get(), nullptr);
    }
    Report cross_validate(const Bags &a, const Labels &labels, const Encoder &encoder,
                          const Options &options = {}) const {
        return study<Report>(dk_cross_validate, a, options, labels.get(), encoder.get());
    }
    /// The measures of a model on a cohort that it was not fitted to, with its "brier" score and "calibration".
    Report assess(const Model &model, Compared a, const Labels &labels, const Options &options = {}) const {
        return Call(options).make<Report>(dk_assess, get(), model.get(), new_bags(model, a), labels.get());
    }
    /// Each point's pull on its bag's score: the rows of `a.points()` or `a.entries()`, and a column for each class
    /// or output.
    Matrix explain(const Model &model, const Bags &a, const Options &options = {}) const {
        const Report facts = model.describe();
        const auto width = facts.contains("classes") ? model.classes().size() : facts.count("outputs");
        return Call(options).fill({a.point_count(), width}, dk_explain, get(), model.get(), a.get());
    }
    /// The "importance" of each feature, and the "covariate_importance" of each covariate, with intervals.
    Report feature_importance(const Model &model, const Bags &a, const Options &options = {}) const {
        return Call(options).make<Report>(dk_feature_importance, get(), model.get(), a.get());
    }
    /// Kernel PCA: the bags' "coordinates", the share that each axis "explained", and on request the "distances".
    Report map_bags(Compared a, const Options &options = {}) const {
        return study<Report>(dk_map_bags, a, options, nullptr);
    }
    Report map_bags(const Bags &a, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_map_bags, a, options, encoder.get());
    }
    /// Whether two bags come from one distribution: a "statistic", its "null" values and a "p_value".
    Report test_bags(const Bags &pair, const Options &options = {}) const {
        return study<Report>(dk_test_bags, pair, options, nullptr);
    }
    Report test_bags(const Bags &pair, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_test_bags, pair, options, encoder.get());
    }
    /// Like `test_bags`, for whether the bags differ by their labels. "terms" has the effect sizes.
    Report test_groups(Compared a, const Labels &labels, const Options &options = {}) const {
        return study<Report>(dk_test_groups, a, options, labels.get(), nullptr);
    }
    Report test_groups(const Bags &a, const Labels &labels, const Encoder &encoder, const Options &options = {}) const {
        return study<Report>(dk_test_groups, a, options, labels.get(), encoder.get());
    }

    /// The populations of points, or the items, whose shares differ with the labels. `types` is empty, or has a cell
    /// type for each row of `a.points()`.
    template <class Range = std::vector<std::string_view>>
    Populations find_populations(const Bags &a, const Labels &labels, const Options &options = {},
                                 const Range &types = {}) const {
        return Call(options).make<Populations>(dk_find_populations, get(), a.get(), labels.get(), detail::CTexts(types),
                                               static_cast<std::size_t>(std::size(types)));
    }
    /// A row for each row of `a.points()` or `a.entries()`: an index into `found.names()`, or NaN for no population.
    Matrix predict(const Populations &found, const Bags &a, const Options &options = {}) const {
        return Call(options).fill({a.point_count(), 1}, dk_assign_populations, get(), found.get(), a.get());
    }
    /// The share of each bag (rows) that is in each population (columns).
    Matrix shares(const Populations &found, const Bags &a, const Options &options = {}) const {
        return Call(options).fill({a.size(), found.size()}, dk_population_shares, get(), found.get(), a.get());
    }
    /// How unlike the others each bag is: its "score", "p_adjusted", whether it is "flagged", and the "reason".
    Report outliers(const Bags &a, const Options &options = {}) const {
        return Call(options).make<Report>(dk_outliers, get(), a.get());
    }

  private:
    static const dk_bags *new_bags(const Model &model, Compared a) {
        if (a.precomputed && model.describe().text("method") != "precomputed")
            throw Error(DK_ERROR_ARGUMENT, "the model was fitted to bags, so it cannot predict from a kernel matrix");
        return a.bags.get();
    }

    // Calls function(context, bags, inputs..., options, &handle), with the method that a kernel matrix needs.
    template <class Made, class Function, class... Inputs>
    Made study(Function function, Compared a, const Options &options, const Inputs &...inputs) const {
        Call call(options);
        if (a.precomputed) {
            if (options.contains("method")) throw Error(DK_ERROR_OPTION, "a precomputed kernel takes no \"method\"");
            check(dk_options_set_text(call.get(), "method", "precomputed"));
        }
        return call.make<Made>(function, get(), a.bags.get(), inputs...);
    }

    static const dk_matrix *given(const std::optional<View> &view) { return view ? view->get() : nullptr; }

    // NULL halves the work when both sides are one object.
    static const dk_bags *other(const Bags &a, const Bags &b) { return &a == &b ? nullptr : b.get(); }

    Reported<Loss> loss(Matrix gradient, const Kernel &inner, const Kernel &outer, const Bags &a,
                        const Options &options) const {
        Loss result{0, std::move(gradient)};
        const auto out = detail::strided<dk_matrix_mut>(result.gradient);
        Report done = Call(options).make<Report>([&](auto native, auto report) {
            return dk_entropy_loss(get(), inner.get(), outer.get(), a.get(), native, &result.loss,
                                   out.rows == 0 ? nullptr : &out, report);
        });
        return {std::move(result), std::move(done)};
    }
};

} // namespace distkern

#endif
