/* What R can call: `native("gram", kernel = , a = , ...)` runs BIND(gram, ...), which is dk_gram with these
 * arguments. init.c defines the macros, and includes this table twice. */

BIND(context_new, OPTIONS, NEW(context, value))
BIND(context_describe, CONTEXT, NEW(report, value))

BIND(bags_new, CONTEXT, MATRIX(points), OFFSETS(sizes), COUNT(sizes), NUMBERS(weights, ROWS(points)), OPTIONS,
     NEW(bags, value))
BIND(bags_from_text_ids, CONTEXT, MATRIX(points), TEXTS(ids, ROWS(points)), NUMBERS(weights, ROWS(points)),
     OPTIONS, NEW(bags, value))
BIND(bags_from_number_ids, CONTEXT, MATRIX(points), NUMBERS(ids, ROWS(points)), NUMBERS(weights, ROWS(points)),
     OPTIONS, NEW(bags, value))
BIND(bags_from_matrices, CONTEXT, MATRICES(points), COUNT(points), NUMBERS(weights, ROWS(points)), OPTIONS,
     NEW(bags, value))
BIND(bags_borrow, CONTEXT, MATRIX(points), OFFSETS(sizes), COUNT(sizes), NUMBERS(weights, ROWS(points)), LOAN(loan),
     OPTIONS, NEW(bags, value))
BIND(bags_borrow_text_ids, CONTEXT, MATRIX(points), TEXTS(ids, ROWS(points)), NUMBERS(weights, ROWS(points)),
     LOAN(loan), OPTIONS, NEW(bags, value))
BIND(bags_borrow_number_ids, CONTEXT, MATRIX(points), NUMBERS(ids, ROWS(points)), NUMBERS(weights, ROWS(points)),
     LOAN(loan), OPTIONS, NEW(bags, value))
BIND(bags_borrow_matrices, CONTEXT, MATRICES(points), COUNT(points), NUMBERS(weights, ROWS(points)), LOAN(loan),
     OPTIONS, NEW(bags, value))
BIND(bags_from_reader, CONTEXT, (size_t)NUMBER(count), read_bag, LOAN(read), OPTIONS, NEW(bags, value))
BIND(bags_from_panels, CONTEXT, ALL_BAGS(panels), TEXTS(names, COUNT(panels)), COUNT(panels), OPTIONS, NEW(bags, value))
BIND(check_columns, TEXTS(names, COUNT(names)), OFFSETS(sizes), TEXTS(owners, COUNT(sizes)), COUNT(sizes),
     TEXTS(wanted, COUNT(wanted)), COUNT(wanted))
BIND(bags_panel, IN(bags, x), TEXT(name), NEW(bags, value))
BIND(bags_subset, CONTEXT, IN(bags, x), POSITIONS(positions), COUNT(positions), NEW(bags, value))
BIND(bags_describe, IN(bags, x), NEW(report, value))
BIND(bags_points, IN(bags, x), NEW_MATRIX(value))
BIND(bags_entries, IN(bags, x), NEW_MATRIX(value))
BIND(bags_with_covariate, CONTEXT, IN(bags, x), TEXT(name), IN(labels, values), NEW(bags, value))
BIND(bags_with_confounder, CONTEXT, IN(bags, x), TEXT(name), IN(labels, values), NEW(bags, value))

BIND(count_bags_dense, CONTEXT, MATRIX(counts), MATRIX(coordinates), MATRIX(item_kernel), OPTIONS, NEW(bags, value))
BIND(count_bags_sparse, CONTEXT, DK_SPARSE_CSC, (size_t)NUMBER(rows), COUNT(sizes), COUNT(positions),
     INDICES(positions), OFFSETS(sizes), NUMBERS(counts, COUNT(positions)), MATRIX(coordinates), MATRIX(item_kernel),
     OPTIONS, NEW(bags, value))
BIND(count_bags_from_ids, CONTEXT, COUNT(bags), TEXTS(bags, COUNT(bags)), NULL, TEXTS(items, COUNT(bags)), NULL,
     NUMBERS(counts, COUNT(bags)), MATRIX(coordinates), MATRIX(item_kernel), OPTIONS, NEW(bags, value))

BIND(kernel_parse, TEXT(notation), NEW(kernel, value))
BIND(kernel_sum, KERNELS(kernels), NUMBERS(weights, COUNT(kernels)), COUNT(kernels), NEW(kernel, value))
BIND(fit_kernel, CONTEXT, IN(bags, x), OPTIONS, NEW(kernel, value))
BIND(kernel_describe, IN(kernel, x), NEW(report, value))

BIND(gram, CONTEXT, IN(kernel, kernel), IN(bags, a), IN(bags, b), OPTIONS, NEW_MATRIX(value), NEW(report, report))
BIND(grams, CONTEXT, KERNELS(kernels), COUNT(kernels), IN(bags, a), IN(bags, b), OPTIONS,
     NEW_MATRICES(value, COUNT(kernels)), NEW(report, report))
BIND(self_terms, CONTEXT, IN(kernel, kernel), IN(bags, a), OPTIONS, NEW_MATRIX(value), NEW(report, report))
BIND(distances, CONTEXT, IN(kernel, kernel), IN(bags, a), IN(bags, b), OPTIONS, NEW_MATRIX(value),
     NEW(report, report))
BIND(gram_backward, CONTEXT, IN(kernel, kernel), IN(bags, a), IN(bags, b), MATRIX(upstream), OPTIONS,
     NEW_MATRIX(x), NEW_MATRIX(other), NEW(report, report))
BIND(entropy_loss, CONTEXT, IN(kernel, inner), IN(kernel, outer), IN(bags, x), OPTIONS, NEW_NUMBER(loss),
     NEW_MATRIX(gradient), NEW(report, report))
BIND(diagnostics, CONTEXT, IN(kernel, inner), IN(kernel, outer), IN(bags, x), OPTIONS, NEW(report, value))

BIND(fit_comparison, CONTEXT, IN(bags, x), TEXT(method), OPTIONS, NEW(comparison, value))
BIND(compare, CONTEXT, IN(comparison, comparison), IN(bags, a), IN(bags, b), OPTIONS, NEW_MATRIX(value))
BIND(comparison_describe, IN(comparison, x), NEW(report, value))

BIND(fit_landmarks, CONTEXT, IN(kernel, kernel), IN(bags, x), OPTIONS, NEW(landmarks, value))
BIND(embed, CONTEXT, IN(landmarks, landmarks), IN(bags, x), OPTIONS, NEW_MATRIX(value), NULL)
BIND(landmarks_describe, IN(landmarks, x), NEW(report, value))
BIND(landmarks_save, IN(landmarks, x), PATH(file))
BIND(landmarks_load, PATH(file), NEW(landmarks, value))

BIND(chunks_new, NEW(chunks, value))
BIND(chunks_add, IN(chunks, x), MATRIX(rows), ARGUMENT(names) == R_NilValue ? NULL : TEXTS(names, ROWS(rows)),
     NUMBERS(totals, ROWS(rows)), NULL)
BIND(chunks_describe, IN(chunks, x), NEW(report, value))
BIND(chunks_embeddings, IN(chunks, x), NEW_MATRIX(value))
BIND(plan_runs, IN(bags, x), (size_t)NUMBER(workers), NEW(report, value))
BIND(plan_blocks, IN(bags, a), IN(bags, b), (size_t)NUMBER(workers), NEW(report, value))

BIND(fit_encoder, CONTEXT, IN(bags, x), OPTIONS, NEW(encoder, value))
BIND(resume_encoder, CONTEXT, IN(encoder, encoder), IN(bags, x), OPTIONS, NEW(encoder, value))
BIND(encoder_items, IN(encoder, x), NEW(bags, value))
BIND(encode, CONTEXT, IN(encoder, encoder), IN(bags, x), OPTIONS, NEW(bags, value))
BIND(encoder_kernel, IN(encoder, x), NEW(kernel, value))
BIND(encoder_describe, IN(encoder, x), NEW(report, value))
BIND(encoder_save, IN(encoder, x), PATH(file))
BIND(encoder_load, PATH(file), NEW(encoder, value))

BIND(labels_numbers, MATRIX(values), NEW(labels, value))
BIND(labels_survival, MATRIX(values), NEW(labels, value))
BIND(labels_texts, TEXTS(values, COUNT(values)), COUNT(values), NEW(labels, value))
BIND(labels_flags, FLAGS(values), COUNT(values), NEW(labels, value))
BIND(labels_set_ids, IN(labels, x), TEXTS(ids, COUNT(ids)), COUNT(ids))
BIND(labels_set_order, IN(labels, x), TEXTS(classes, COUNT(classes)), COUNT(classes))
BIND(labels_set_output_names, IN(labels, x), TEXTS(names, COUNT(names)), COUNT(names))
BIND(labels_set_groups, IN(labels, x), IN(labels, values))
BIND(labels_set_weights, IN(labels, x), IN(labels, values))
BIND(labels_set_folds, IN(labels, x), IN(labels, values))

BIND(fit_model, CONTEXT, IN(bags, x), IN(labels, labels), IN(encoder, encoder), OPTIONS, NEW(model, value))
BIND(predict, CONTEXT, IN(model, model), IN(bags, x), OPTIONS, NEW_MATRIX(value))
BIND(model_fitted, IN(model, model), OPTIONS, NEW_MATRIX(value))
BIND(model_describe, IN(model, x), NEW(report, value))
BIND(model_encoder, IN(model, x), NEW(encoder, value))
BIND(model_save, IN(model, x), PATH(file))
BIND(model_load, PATH(file), NEW(model, value))
BIND(prediction_width, IN(model, model), OPTIONS, NEW_COUNT(value))

BIND(find_populations, CONTEXT, IN(bags, x), IN(labels, labels),
     ARGUMENT(types) == R_NilValue ? NULL : TEXTS(types, COUNT(types)), COUNT(types), OPTIONS, NEW(populations, value))
BIND(assign_populations, CONTEXT, IN(populations, populations), IN(bags, x), OPTIONS, NEW_MATRIX(value))
BIND(population_shares, CONTEXT, IN(populations, populations), IN(bags, x), OPTIONS, NEW_MATRIX(value))
BIND(populations_describe, IN(populations, x), NEW(report, value))
BIND(populations_save, IN(populations, x), PATH(file))
BIND(populations_load, PATH(file), NEW(populations, value))
BIND(outliers, CONTEXT, IN(bags, x), OPTIONS, NEW(report, value))

BIND(cross_validate, CONTEXT, IN(bags, x), IN(labels, labels), IN(encoder, encoder), OPTIONS, NEW(report, value))
BIND(assess, CONTEXT, IN(model, model), IN(bags, x), IN(labels, labels), OPTIONS, NEW(report, value))
BIND(roc_curve, NUMBERS(scores, COUNT(positive)), FLAGS(positive), COUNT(positive), NEW(report, value))
BIND(explain, CONTEXT, IN(model, model), IN(bags, x), OPTIONS, NEW_MATRIX(value))
BIND(feature_importance, CONTEXT, IN(model, model), IN(bags, x), OPTIONS, NEW(report, value))
BIND(map_bags, CONTEXT, IN(bags, x), IN(encoder, encoder), OPTIONS, NEW(report, value))
BIND(test_bags, CONTEXT, IN(bags, x), IN(encoder, encoder), OPTIONS, NEW(report, value))
BIND(test_groups, CONTEXT, IN(bags, x), IN(labels, labels), IN(encoder, encoder), OPTIONS, NEW(report, value))
