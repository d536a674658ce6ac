"""A made-up export for each reader, for the conformance kit."""

EXPORTS = {
    "tomst": {"data_90000001_0.csv": "0;2021.03.21 23:30;4;1,5;-200;-200;65336;204;0;\n"},
    "hobo": {
        "ridge.csv": '"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 555)"\n'
        "1,03/21/21 11:00:00 PM,32.000\n"
    },
    "ibutton": {
        "b.csv": "1-Wire/iButton Registration Number: AB01\n\nDate/Time,Unit,Value\n"
        "2021-03-21 23:00:00,C,4.5\n"
    },
    "toa5": {
        "hill.dat": 'TOA5,hill,CR300,77\nTIMESTAMP,RECORD,Air\nTS,RN,Deg C\n"","",Avg\n'
        "2021-03-21 23:00:00,0,4.5\n"
    },
    "blue_maestro": {
        "disc.csv": "Name,Device_ID,Temp_Units\nhut,F1,C\nindex,date,temperature\n"
        "1,2021-03-21 23:00:00+01:00,4.5\n"
    },
}
