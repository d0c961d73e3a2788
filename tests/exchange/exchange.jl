# Julia's part in run.sh.
using DistKern
using Printf

function read_cells(path)
    header, rows... = split.(eachline(path))
    column(index) = [index <= 2 ? String(row[index]) : parse(Float64, row[index]) for row in rows]
    return (; (Symbol(name) => column(index) for (index, name) in enumerate(header))...)
end

bags_of(cells) = Bags(cells; bag = :bag, features = collect(keys(cells)[4:end]))

action, folder = ARGS
cd(folder)
if action == "fit"
    cells = read_cells("../train.txt")
    train = bags_of(cells)
    classifier = fit_model(train, cells.status; ids = cells.bag, encoder = fit_encoder(train; seed = 4))
    regression = fit_model(train, cells.age; ids = cells.bag)
    save_model("classifier", classifier)
    save_model("regression", regression)
else
    classifier, regression = load_model("classifier"), load_model("regression")
end

test = bags_of(read_cells("../test.txt"))
for row in zip(predict(classifier, test), predict(classifier, test; type = :prob)[:, 2], predict(regression, test))
    @printf("%s %.17g %.17g\n", row...)
end
