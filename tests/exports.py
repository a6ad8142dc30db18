"""Made-up exports in the layouts of Moodle, Canvas and a form."""

from sag_core.formats.files.writing import Table

WHO = ["Last name", "First name", "Email address", "State", "Started on", "Grade/5.00"]


def student(number):
    return [
        f"Family{number}",
        f"Given{number}",
        f"s{number}@example.org",
        "Finished",
        f"1 May 2026 9:{number:02}",
        "Not yet graded",
    ]


def moodle_responses(answers, prompts=("Why does it swell?", "Name the gas.")):
    """`answers` has a row for each student, and in it an answer to each prompt."""
    header = [
        f"{word} {n}"
        for n in range(1, len(answers[0]) + 1)
        for word in ("Question", "Response", "Right answer")
    ]
    rows = [
        [
            *student(number),
            *(
                cell
                for prompt, text in zip(prompts, row, strict=False)
                for cell in (prompt, text, "-")
            ),
        ]
        for number, row in enumerate(answers)
    ]
    return Table([*WHO, *header], rows).to_csv()


def moodle_grades(marks):
    rows = [
        [*student(number)[:-1], "3.00", *row] for number, row in reversed(list(enumerate(marks)))
    ]
    average = ["Overall average", "", "", "", "", "2.50", "1.25", "1.25"]
    return Table([*WHO, "Q. 1 /3.00", "Q. 2 /2.00"], [*rows, average]).to_csv()


CANVAS = (
    "name,id,sis_id,section,submitted,attempt,101: Why does it swell?,2.0,102: "
    "Name the gas.,2.0,n correct,n incorrect,score\n"
    "Given0 Family0,7001,S1,A,2026-05-01,1,Osmosis.,1.5,Oxygen,0.0,1,1,1.5\n"
    'Given1 Family1,7002,S2,B,2026-05-01,1,"It is\nwet",0.0,,0.0,0,2,0.0\n'
)
FORM = (
    "Timestamp,Your name,Contact,Class,Why does the raisin swell in water?,Mark,Gas\n"
    "1/5/2026,Given0 Family0,s0@example.org,3A,Osmosis.,3 / 5,Oxygen\n"
    "1/5/2026,Given1 Family1,s1@example.org,3B,text,2.5 / 5,\n"
)
